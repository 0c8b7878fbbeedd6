import { Text } from "@mantine/core";
import type { CSSProperties, ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { bytes, count, plural } from "@/lib/format";
import { Empty, Panel } from "@/ui/Panel";
import classes from "./Calendar.module.css";

const DAY_FORMAT = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export function Calendar({ days }: { days: Schemas["CalendarDay"][] }): ReactNode {
  const maxSize = Math.max(...days.map(({ size_bytes: size }) => size), 1);
  const aside = (
    <Text size="xs" c="dimmed">
      Relations that reach their freeze max age each day, unless another vacuum freezes them first
    </Text>
  );
  return (
    <Panel title="Coming anti-wraparound vacuums" aside={aside}>
      {days.some(({ relations }) => relations) ? (
        <ol className={classes.days}>
          {days.map(({ started_at: at, relations, size_bytes: size }) => (
            <li
              key={DAY_FORMAT.format(new Date(at))}
              title={`${plural(relations, "relation")} in these 24 hours`}
              style={{ "--load": relations ? 0.25 + (0.75 * size) / maxSize : 0 } as CSSProperties}
            >
              <time dateTime={at}>{DAY_FORMAT.format(new Date(at))}</time>
              {relations > 0 && (
                <>
                  <strong>{count(relations)}</strong>
                  {size > 0 && bytes(size)}
                </>
              )}
            </li>
          ))}
        </ol>
      ) : (
        <Empty title={days.length ? "None is due within four weeks" : "pgvac is still measuring the transaction rate"}>
          {days.length > 0 && "This assumes the current transaction rate."}
        </Empty>
      )}
    </Panel>
  );
}
