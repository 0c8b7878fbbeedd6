import { ActionIcon, Group, NativeSelect, Text } from "@mantine/core";
import { IconChevronLeft, IconChevronRight, IconZoomIn, IconZoomOut } from "@tabler/icons-react";
import { type ReactNode, useSyncExternalStore } from "react";
import {
  choiceOf,
  type Last,
  moved,
  type PeriodChoice,
  queryOf,
  RECENT_SECONDS,
  type Span,
  thisMinute,
} from "@/lib/period";

export const LAST_NAMES: Record<Last, string> = {
  "1h": "Last hour",
  "24h": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
};
const MOVES = [
  ["Earlier", IconChevronLeft, -0.5, -0.5],
  ["Zoom in", IconZoomIn, 0.25, -0.25],
  ["Zoom out", IconZoomOut, -0.5, 0.5],
  ["Later", IconChevronRight, 0.5, 0.5],
] as const;
const RANGE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

function everyMinute(notify: () => void): () => void {
  const timer = window.setInterval(notify, 60_000);
  return () => window.clearInterval(timer);
}

/** Returns the API's `since` and `until`. A period that ends now moves forward once a minute. */
export const usePeriodQuery = (choice: PeriodChoice): ReturnType<typeof queryOf> =>
  queryOf(choice, useSyncExternalStore(everyMinute, thisMinute));

interface Props {
  choice: PeriodChoice;
  shown: Span;
  onChange: (choice: PeriodChoice) => void;
}

export function PeriodPicker({ choice, shown, onChange }: Props): ReactNode {
  const zoomed = choice.from !== undefined && choice.to !== undefined;
  const recentPeriods = Object.keys(RECENT_SECONDS) as Last[];
  return (
    <Group gap="xs">
      <NativeSelect
        aria-label="Period"
        size="xs"
        data={[
          { value: "", label: "All history" },
          ...recentPeriods.map((value) => ({ value, label: LAST_NAMES[value] })),
          ...(zoomed ? [{ value: "zoomed", label: "Zoomed" }] : []),
        ]}
        value={zoomed ? "zoomed" : (choice.last ?? "")}
        onChange={({ currentTarget: { value } }) =>
          onChange({ from: undefined, to: undefined, last: recentPeriods.find((last) => last === value) })
        }
      />
      <ActionIcon.Group>
        {MOVES.map(([label, Icon, startBy, endBy]) => (
          <ActionIcon
            key={label}
            variant="default"
            size={30}
            aria-label={label}
            title={label}
            onClick={() => onChange(choiceOf(moved(shown, startBy, endBy, Date.now() / 1000)))}
          >
            <Icon size={15} />
          </ActionIcon>
        ))}
      </ActionIcon.Group>
      <Text size="xs" c="dimmed" flex="1 1 200px">
        {RANGE.formatRange(shown[0] * 1000, shown[1] * 1000)}
      </Text>
      <Text size="xs" c="dimmed" visibleFrom="md">
        Drag across a chart to zoom in.
      </Text>
    </Group>
  );
}
