import { Anchor, type AnchorProps } from "@mantine/core";
import { createLink } from "@tanstack/react-router";
import type { ComponentProps, ReactNode } from "react";

export const TextLink = createLink(
  (props: AnchorProps & Omit<ComponentProps<"a">, keyof AnchorProps>): ReactNode => <Anchor inherit {...props} />,
);
