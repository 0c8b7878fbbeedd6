import { ActionIcon, Tooltip } from "@mantine/core";
import { IconHelp } from "@tabler/icons-react";
import { useMatches, useSearch } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { manualAddress } from "@/ui/ManualLink";
import { MANUAL_PLACES } from "./manualPlaces";

const LABEL = "This screen in the manual";

export function HelpButton(): ReactNode {
  const routeId = useMatches().at(-1)?.routeId;
  const { tab = "screen" } = useSearch({ strict: false });
  const places = Object.entries(MANUAL_PLACES).find(([screen]) => screen === routeId)?.[1];
  const address = manualAddress(places?.[tab] ?? "");
  return (
    <Tooltip label={LABEL}>
      <ActionIcon component="a" href={address} target="_blank" variant="default" size={32} aria-label={LABEL}>
        <IconHelp size={17} />
      </ActionIcon>
    </Tooltip>
  );
}
