import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import logo from "./logo.svg";

export function Logo(): ReactNode {
  return (
    <Group component="span" gap={8} wrap="nowrap">
      <img src={logo} alt="" width={24} height={24} />
      <Text span fw={700} fz={18} lts={-0.3}>
        pgvac
      </Text>
    </Group>
  );
}
