import { Anchor, type AnchorProps, Button, type ButtonProps } from "@mantine/core";
import { createLink } from "@tanstack/react-router";
import type { ComponentProps, ReactNode } from "react";

export const TextLink = createLink(
  (props: AnchorProps & Omit<ComponentProps<"a">, keyof AnchorProps>): ReactNode => <Anchor inherit {...props} />,
);

export const ButtonLink = createLink(
  (props: ButtonProps & Omit<ComponentProps<"a">, keyof ButtonProps>): ReactNode => <Button component="a" {...props} />,
);
