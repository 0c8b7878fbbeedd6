import type { CSSProperties, ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { bytes, count, monthAndDay, plural } from "@/lib/format";
import { Empty, Panel } from "@/ui/Panel";
import classes from "./Calendar.module.css";

export function Calendar({ days }: { days: Schemas["CalendarDay"][] }): ReactNode {
  const maxSize = Math.max(...days.map(({ size_bytes: size }) => size), 1);
  const note = "Relations that reach their freeze max age each day, unless another vacuum freezes them first";
  return (
    <Panel title="Coming anti-wraparound vacuums" note={note}>
      {days.some(({ relations }) => relations) ? (
        <ol className={classes.days}>
          {days.map(({ started_at: at, relations, size_bytes: size }) => (
            <li
              key={monthAndDay(at)}
              title={`${plural(relations, "relation")} in these 24 hours`}
              style={{ "--load": relations ? 0.25 + (0.75 * size) / maxSize : 0 } as CSSProperties}
            >
              <time dateTime={at}>{monthAndDay(at)}</time>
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
