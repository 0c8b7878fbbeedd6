import { SimpleGrid } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { FindingCard } from "@/features/diagnosis/FindingCard";
import { useFindings, useWraparound } from "@/features/diagnosis/queries";
import { verdictOf, worstOf } from "@/features/diagnosis/runways";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { count } from "@/lib/format";
import { type Column, DataTable } from "@/ui/DataTable";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { ButtonLink } from "@/ui/TextLink";
import { Calendar } from "./Calendar";
import { Oldest } from "./Oldest";
import { RunwayCard } from "./RunwayCard";

const DATABASES: Column<Schemas["DatabaseAge"]>[] = [
  {
    key: "name",
    header: "Database",
    cell: ({ name, connectable }) => (
      <>
        {name}
        {!connectable && <small>Takes no connections; autovacuum still freezes it</small>}
      </>
    ),
  },
  { key: "xid", header: "XID age", width: 120, numeric: true, cell: ({ xid_age: age }) => count(age) },
  { key: "multi", header: "Multixact age", width: 120, numeric: true, cell: ({ multixact_age: age }) => count(age) },
];

export function WraparoundPage(): ReactNode {
  const query = useWraparound();
  const worst = worstOf(query.data?.runways ?? []);
  const findings = useFindings().data?.items.filter(({ rule }) => rule === "wraparound");
  return (
    <>
      <PageHeader
        title="Wraparound"
        answer={worst && verdictOf(worst)}
        actions={
          <ButtonLink
            variant="default"
            to="/servers/$serverId/wraparound/emergency"
            params={{ serverId: useServerId() }}
          >
            Emergency plan
          </ButtonLink>
        }
      />
      {findings?.map((finding) => (
        <FindingCard key={finding.id} finding={finding} linked={false} />
      ))}
      <Loaded query={query}>
        {(found) => (
          <>
            <SimpleGrid cols={{ base: 1, md: 3 }}>
              {found.runways.map((runway) => (
                <RunwayCard key={runway.counter} runway={runway} />
              ))}
            </SimpleGrid>
            <SimpleGrid cols={{ base: 1, md: 2 }}>
              <Calendar days={found.calendar} />
              <Panel title="Oldest databases" flush>
                <DataTable label="Databases" rows={found.databases} rowKey={({ name }) => name} columns={DATABASES} />
              </Panel>
            </SimpleGrid>
            <Oldest wraparound={found} />
          </>
        )}
      </Loaded>
    </>
  );
}
