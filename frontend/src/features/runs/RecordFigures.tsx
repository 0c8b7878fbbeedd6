import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { bytes, count, duration } from "@/lib/format";
import classes from "./RecordFigures.module.css";

type Figure = [label: string, value: number | string | null, format?: (value: number) => string];

function groupsOf(record: Schemas["RunRecord"]): [string, Figure[]][] {
  const ms = (value: number): string => (value ? duration(value / 1000) : "none");
  return [
    [
      "Rows",
      [
        ["Removed", record.tuples_removed],
        ["Remaining, estimated", record.tuples_remaining],
        ["Frozen", record.tuples_frozen],
        ["Dead, not yet removable", record.tuples_recently_dead],
        ["Dead, on pinned pages", record.tuples_missed_dead],
      ],
    ],
    [
      "Pages",
      [
        ["In the table", record.pages_total],
        ["Scanned", record.pages_scanned],
        ["Frozen", record.pages_frozen],
        ["Truncated", record.pages_removed],
        ["Index passes", record.index_passes],
      ],
    ],
    [
      "Buffers and WAL",
      [
        ["Hits", record.buffer_hits],
        ["Reads", record.buffer_reads],
        ["Dirtied", record.buffer_dirtied],
        ["WAL written", record.wal_bytes, bytes],
        ["Full-page images", record.wal_fpi],
      ],
    ],
    [
      "The run",
      [
        ["Removable cutoff (XID)", record.oldest_xmin],
        ["Asleep, all processes", record.delay_ms, ms],
        ["Reading and writing", record.io_ms ?? null, ms],
        ["Workers planned", record.workers_planned],
        ["Workers launched", record.workers_launched],
      ],
    ],
  ];
}

/** Shows the server's own figures for an ended run. A figure that the server did not report is left out. */
export function RecordFigures({ record }: { record: Schemas["RunRecord"] }): ReactNode {
  const groups = groupsOf(record)
    .map(([title, figures]) => [title, figures.filter(([, value]) => value !== null)] as const)
    .filter(([, figures]) => figures.length > 0 && record.outcome !== "skipped");
  return (
    groups.length > 0 && (
      <div className={classes.groups}>
        {groups.map(([title, figures]) => (
          <section key={title} aria-label={title}>
            <Text size="xs" fw={600}>
              {title}
            </Text>
            <dl>
              {figures.map(([label, value, format = count]) => (
                <div key={label}>
                  <dt>{label}</dt>
                  <dd>{typeof value === "number" ? format(value) : value}</dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
    )
  );
}
