import { Text } from "@mantine/core";
import type { CSSProperties, ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { bytes, count, plural } from "@/lib/format";
import { Empty, Panel } from "@/ui/Panel";
import classes from "./Calendar.module.css";

const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export function Calendar({ days }: { days: Schemas["CalendarDay"][] }): ReactNode {
  const most = Math.max(...days.map(({ size_bytes: size }) => size), 1);
  const aside = (
    <Text size="xs" c="dimmed">
      By XID age, unless another vacuum freezes them first
    </Text>
  );
  return (
    <Panel title="Forced vacuums ahead" aside={aside}>
      {days.some(({ relations }) => relations) ? (
        <ol className={classes.days}>
          {days.map(({ started_at: at, relations, size_bytes: size }) => (
            <li
              key={DAY.format(new Date(at))}
              title={`${plural(relations, "relation")} in the 24 hours from then`}
              style={{ "--load": relations ? 0.25 + (0.75 * size) / most : 0 } as CSSProperties}
            >
              <time dateTime={at}>{DAY.format(new Date(at))}</time>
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
        <Empty title={days.length ? "None within four weeks" : "The rate of transactions is being measured"}>
          {days.length > 0 && "That is at the present rate of transactions."}
        </Empty>
      )}
    </Panel>
  );
}
