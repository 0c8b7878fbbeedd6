import { Badge } from "@mantine/core";
import type { ReactNode } from "react";

const COLORS = {
  plain: "var(--mantine-color-dimmed)",
  active: "var(--mantine-color-anchor)",
  good: "var(--good)",
  caution: "var(--caution)",
  trouble: "var(--trouble)",
};

export type Tone = keyof typeof COLORS;

export function Tag({ tone = "plain", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  const color = COLORS[tone];
  return (
    <Badge
      component="span"
      radius="sm"
      tt="none"
      fw={500}
      fz={11.5}
      lts={0}
      px={6}
      flex="none"
      c={color}
      bg={`color-mix(in srgb, ${color} 11%, var(--surface))`}
    >
      {children}
    </Badge>
  );
}
