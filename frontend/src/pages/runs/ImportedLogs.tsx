import { Box, Button, Divider, Group, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, reread, type Schemas } from "@/api/client";
import { useServerId } from "@/features/servers/useServer";
import { count, plural } from "@/lib/format";
import { confirmDone } from "@/ui/confirmDone";
import { ErrorNotice } from "@/ui/Notice";
import { Time } from "@/ui/Time";

function describeRemoval({ removed, kept }: Schemas["RemovedImport"]): string {
  const seen = kept ? ` ${plural(kept, "run stays", "runs stay")}, which pgvac also saw itself.` : "";
  return `The import was removed, with ${plural(removed, "run")}.${seen}`;
}

function ImportedLog({ log }: { log: Schemas["ListedImport"] }): ReactNode {
  const [isConfirming, setConfirming] = useState(false);
  const params = { path: { server_id: useServerId(), import_id: log.id } };
  const removal = api.useMutation("delete", "/api/v1/servers/{server_id}/log-imports/{import_id}", {
    onSuccess: async (result) => {
      confirmDone(describeRemoval(result));
      await Promise.all([reread("/timeline"), reread("/log-imports")]);
    },
  });
  return (
    <>
      <Group gap="xs" justify="flex-end">
        <Box flex="1 1 180px" miw={0} style={{ overflowWrap: "anywhere" }}>
          <Text size="sm">{log.name}</Text>
          <Text size="xs" c="dimmed">
            {plural(log.run_count, "run")} · <Time at={log.imported_at} /> · {log.imported_by}
          </Text>
        </Box>
        {isConfirming && (
          <Button
            size="xs"
            color="red.9"
            aria-label={`Delete the runs of ${log.name}`}
            loading={removal.isPending}
            onClick={() => removal.mutate({ params })}
          >
            Delete the runs
          </Button>
        )}
        <Button
          size="xs"
          variant="default"
          aria-label={`${isConfirming ? "Keep" : "Remove"} ${log.name}`}
          onClick={() => setConfirming(!isConfirming)}
        >
          {isConfirming ? "Keep" : "Remove"}
        </Button>
      </Group>
      <ErrorNotice error={removal.error} />
    </>
  );
}

export function ImportedLogs({ imports: { items, total } }: { imports: Schemas["LogImports"] }): ReactNode {
  const label = total > items.length ? `The latest ${count(items.length)} of ${count(total)} imports` : "Imported logs";
  return (
    <>
      <Divider label={label} labelPosition="left" />
      <Stack gap="xs" mah={240} style={{ overflowY: "auto" }}>
        {items.map((log) => (
          <ImportedLog key={log.id} log={log} />
        ))}
      </Stack>
    </>
  );
}
