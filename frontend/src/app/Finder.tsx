import { Button, Kbd, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { Spotlight, type SpotlightActionData, spotlight } from "@mantine/spotlight";
import { IconDatabase, IconSearch, IconTable } from "@tabler/icons-react";
import { useQueries } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api } from "@/api/client";
import { useServers } from "@/features/servers/useServer";
import { qualified } from "@/lib/format";

export function Finder({ serverId }: { serverId: string | undefined }): ReactNode {
  const navigate = useNavigate();
  const [typed, setTyped] = useState("");
  const [search] = useDebouncedValue(typed.trim(), 120);
  const servers = useServers();
  // Every server is asked for its tables, the open one first. The next keystroke aborts the requests that are left.
  const searched = search ? servers.toSorted((a, b) => Number(b.id === serverId) - Number(a.id === serverId)) : [];
  const results = useQueries({
    queries: searched.map(({ id }) =>
      api.queryOptions("get", "/api/v1/servers/{server_id}/tables", {
        params: { path: { server_id: id }, query: { search, sort: "size", limit: 8 } },
      }),
    ),
  });
  const actions: SpotlightActionData[] = [
    ...servers
      .filter(({ name }) => name.toLowerCase().includes(typed.trim().toLowerCase()))
      .map(({ id, name, address }) => ({
        id,
        label: name,
        description: address,
        leftSection: <IconDatabase size={18} />,
        onClick: () => navigate({ to: "/servers/$serverId/live", params: { serverId: id } }),
      })),
    ...searched.flatMap((server, position) =>
      (results[position]?.data?.items ?? []).map((table) => ({
        id: `${server.id} ${table.id}`,
        label: qualified(table.schema, table.name),
        description: `${server.name} / ${table.database}`,
        leftSection: <IconTable size={18} />,
        onClick: () =>
          navigate({ to: "/servers/$serverId/tables/$tableId", params: { serverId: server.id, tableId: table.id } }),
      })),
    ),
  ];
  const searching = typed.trim() !== search || results.some(({ isPending }) => isPending);
  const noMatch = results.some(({ isError }) => isError)
    ? "Some servers' tables could not be searched. Try again."
    : "No server or table has that name.";
  return (
    <>
      <Button variant="default" h={32} px={9} fw={400} aria-label="Find a server or table" onClick={spotlight.open}>
        <IconSearch size={15} />
        <Text span size="sm" c="dimmed" ml={8} mr={36} visibleFrom="sm">
          Find a server or table
        </Text>
        <Kbd size="xs" visibleFrom="sm">
          Ctrl K
        </Kbd>
      </Button>
      <Spotlight
        actions={actions}
        filter={(_query, all) => all}
        query={typed}
        onQueryChange={setTyped}
        tagsToIgnore={[]}
        scrollable={actions.length > 7}
        nothingFound={searching ? "Searching…" : noMatch}
        searchProps={{
          placeholder: "Server or table name",
          "aria-label": "Server or table name",
          leftSection: <IconSearch size={18} />,
          maxLength: 200,
          // Results arrive after the keystroke, too late for Spotlight to select the first one by itself.
          onKeyDown: ({ key }) => {
            if (key === "Enter" && !searching && !document.querySelector("[data-action][data-selected]")) {
              document.querySelector<HTMLElement>("[data-action]")?.click();
            }
          },
        }}
      />
    </>
  );
}
