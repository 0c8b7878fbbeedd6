import { Box, Group } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { phaseColor } from "@/features/runs/phases";
import { bytes, compact, percent } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
import { Unknown } from "@/ui/Figure";
import { Name } from "@/ui/Name";
import { Tag } from "@/ui/Tag";
import { type Column, DataTable } from "@/ui/tables/DataTable";

interface Props {
  costs: Schemas["IndexCost"][];
  /** Why an index has no size or scan count. */
  whyUncounted: string;
  /** The name of the index that took longest, and so decided when the vacuum ended. */
  last?: string | null;
}

/** Lists each index's part of the vacuum time, beside how often the index is scanned. */
export function IndexCosts({ costs, whyUncounted, last }: Props): ReactNode {
  const unknown = <Unknown why={whyUncounted} />;
  const columns: Column<Schemas["IndexCost"]>[] = [
    {
      header: "Index",
      cell: ({ index: { name, valid } }) => (
        <>
          <Name>{name}</Name> {!valid && <Tag tone="caution">invalid</Tag>}{" "}
          {name === last && <Tag tone="active">took longest</Tag>}
        </>
      ),
    },
    { header: "Type", width: 70, from: "sm", cell: ({ index }) => index.method },
    {
      header: "Size",
      width: 86,
      from: "sm",
      numeric: true,
      cell: ({ index }) => (index.size_bytes === null ? unknown : bytes(index.size_bytes)),
    },
    {
      header: "% of vacuum work",
      width: 132,
      numeric: true,
      cell: ({ share }) =>
        share === null ? (
          <Unknown why="The time for each index is known only after a vacuum on a patched server." />
        ) : (
          <Group gap={6} wrap="nowrap">
            <Meter fraction={share} color={phaseColor("vacuuming indexes")} height={5} />
            <Box miw={34} flex="none">
              {percent(share)}
            </Box>
          </Group>
        ),
    },
    {
      header: "Scans",
      width: 64,
      numeric: true,
      cell: ({ index }) => (index.scans === null ? unknown : compact(index.scans)),
    },
  ];
  return <DataTable label="Indexes" rows={costs} rowKey={({ index }) => String(index.oid)} columns={columns} />;
}
