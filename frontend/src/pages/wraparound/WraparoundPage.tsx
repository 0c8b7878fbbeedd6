import { SimpleGrid } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { FindingCard } from "@/features/diagnosis/FindingCard";
import { useFindings, useWraparound } from "@/features/diagnosis/queries";
import { Loaded } from "@/features/Loaded";
import { useServerId } from "@/features/servers/useServer";
import { count } from "@/lib/format";
import { Name } from "@/ui/Name";
import { PageHeader } from "@/ui/PageHeader";
import { Panel } from "@/ui/Panel";
import { ButtonLink } from "@/ui/TextLink";
import { type Column, DataTable } from "@/ui/tables/DataTable";
import { Calendar } from "./Calendar";
import { CounterCard } from "./CounterCard";
import { OldestRelations } from "./OldestRelations";

const DATABASE_COLUMNS: Column<Schemas["DatabaseAge"]>[] = [
  {
    header: "Database",
    cell: ({ name, connectable }) => (
      <>
        <Name>{name}</Name>
        {!connectable && <small>Allows no connections</small>}
      </>
    ),
  },
  { header: "XID age", width: 130, numeric: true, cell: ({ xid_age: age }) => count(age) },
  { header: "Multixact age", width: 130, numeric: true, cell: ({ multixact_age: age }) => count(age) },
];

export function WraparoundPage(): ReactNode {
  const query = useWraparound();
  const summary = query.data?.outdated ? `This is the last known state. ${query.data.summary}` : query.data?.summary;
  const findings = useFindings().data?.items.filter(({ rule }) => rule === "wraparound");
  return (
    <>
      <PageHeader
        title="Wraparound"
        answer={summary}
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
        <FindingCard key={finding.id} finding={finding} shownOn="wraparound" />
      ))}
      <Loaded query={query}>
        {(wraparound) => (
          <>
            <SimpleGrid cols={{ base: 1, md: 3 }}>
              {wraparound.runways.map((status) => (
                <CounterCard key={status.counter} status={status} />
              ))}
            </SimpleGrid>
            <SimpleGrid cols={{ base: 1, md: 2 }}>
              <Calendar days={wraparound.calendar} />
              <Panel title="Oldest databases" flush>
                <DataTable
                  label="Databases"
                  rows={wraparound.databases}
                  rowKey={({ name }) => name}
                  columns={DATABASE_COLUMNS}
                />
              </Panel>
            </SimpleGrid>
            <OldestRelations wraparound={wraparound} />
          </>
        )}
      </Loaded>
    </>
  );
}
