import { Box, Group } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { colorOf } from "@/features/runs/phases";
import { bytes, compact, percent } from "@/lib/format";
import { Meter } from "@/ui/charts/Meter";
import { type Column, DataTable } from "@/ui/DataTable";
import { Unknown } from "@/ui/Figure";
import { Tag } from "@/ui/Tag";

interface Props {
  costs: Schemas["IndexCost"][];
  whyUncounted: string;
  /** The name of the one that sets the finish time. */
  last?: string | null;
}

/** What each index costs vacuum, beside how much it is used. */
export function IndexCosts({ costs, whyUncounted, last }: Props): ReactNode {
  const none = <Unknown why={whyUncounted} />;
  const columns: Column<Schemas["IndexCost"]>[] = [
    {
      key: "name",
      header: "Index",
      cell: ({ index: { name, valid } }) => (
        <span title={name}>
          {name} {!valid && <Tag tone="caution">invalid</Tag>}{" "}
          {name === last && <Tag tone="active">sets the finish</Tag>}
        </span>
      ),
    },
    { key: "method", header: "Type", width: 70, from: "sm", cell: ({ index }) => index.method },
    {
      key: "size",
      header: "Size",
      width: 86,
      from: "sm",
      numeric: true,
      cell: ({ index }) => (index.size_bytes === null ? none : bytes(index.size_bytes)),
    },
    {
      key: "share",
      header: "Vacuum time",
      width: 108,
      numeric: true,
      cell: ({ share }) =>
        share === null ? (
          <Unknown why="That takes a vacuum on a patched server, which says which index each process is on." />
        ) : (
          <Group gap={6} wrap="nowrap">
            <Meter share={share} color={colorOf("vacuum", "vacuuming indexes")} height={5} />
            <Box w={34} flex="none">
              {percent(share)}
            </Box>
          </Group>
        ),
    },
    {
      key: "scans",
      header: "Scans",
      width: 90,
      numeric: true,
      cell: ({ index }) => (index.scans === null ? none : compact(index.scans)),
    },
  ];
  return <DataTable label="Indexes" rows={costs} rowKey={({ index }) => String(index.oid)} columns={columns} />;
}
