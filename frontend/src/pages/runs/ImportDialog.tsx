import { Code, FileInput, Group, Progress, Stack, Text, TextInput } from "@mantine/core";
import { IconFileText } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { type Reason, reasonOf, reread, type Schemas } from "@/api/client";
import { uploadLog } from "@/api/upload";
import { useServer } from "@/features/servers/useServer";
import { bytes, count, plural } from "@/lib/format";
import { Dialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { Troubles } from "./Troubles";

type Result = Schemas["LogResult"];

function describe({ log: { lines = 0, vacuums = 0 }, runs }: Result): string {
  if (!vacuums)
    return `No vacuum in ${plural(lines, "line")}. If this is a server log: with log_autovacuum_min_duration = 0, it has every one.`;
  const parts = [
    runs.added && `${count(runs.added)} new`,
    runs.merged && `${count(runs.merged)} joined to runs that pgvac had seen`,
    runs.known && `${count(runs.known)} imported before`,
    runs.in_future && `${count(runs.in_future)} left out, being dated in the future`,
  ].filter(Boolean);
  const homeless = runs.without_table
    ? ` ${count(runs.without_table)} could not be matched to one of this server's tables.`
    : "";
  return `${plural(vacuums, "vacuum")} in ${plural(lines, "line")}: ${parts.join(", ") || "none imported"}.${homeless}`;
}

export function ImportDialog({ onClose }: { onClose: () => void }): ReactNode {
  const server = useServer();
  const [files, setFiles] = useState<File[]>([]);
  const [timezone, setTimezone] = useState("");
  const [sent, setSent] = useState(0);
  const [results, setResults] = useState<[File, Result | Reason][]>([]);
  const [stop] = useState(() => new AbortController());
  const total = files.reduce((sum, { size }) => sum + size, 0);
  const upload = useMutation({
    mutationFn: async () => {
      let before = 0;
      setResults([]);
      for (const file of files) {
        setSent(before);
        if (stop.signal.aborted) return;
        const sending = uploadLog(server.id, file, timezone.trim(), (more) => setSent(before + more), stop.signal);
        const result = await sending.catch(reasonOf);
        setResults((earlier) => [...earlier, [file, result]]);
        before += file.size;
      }
    },
    onSettled: () => reread("/timeline"),
  });
  return (
    <Dialog
      title={`Import logs of ${server.name}`}
      size={620}
      dismiss={upload.isPending ? "Stop" : "Close"}
      onClose={() => {
        stop.abort();
        onClose();
      }}
      submit={{ label: "Import", busy: upload.isPending, disabled: files.length === 0, onSubmit: upload.mutate }}
    >
      <Text size="sm" c="dimmed">
        stderr, csvlog, jsonlog or syslog, plain or gzipped. Only the vacuums are kept, and none twice. To follow a
        folder instead, start pgvac with <Code>--log-dir</Code>.
      </Text>
      <FileInput
        label="Log files"
        placeholder="Choose files"
        multiple
        leftSection={<IconFileText size={15} />}
        disabled={upload.isPending}
        value={files}
        onChange={setFiles}
      />
      <TextInput
        label="Time zone"
        placeholder="The server's log_timezone"
        maxLength={100}
        value={timezone}
        onChange={(event) => setTimezone(event.currentTarget.value)}
      />
      {upload.isPending && (
        <Group gap="sm" wrap="nowrap">
          <Progress flex={1} value={(sent / Math.max(total, 1)) * 100} aria-label="Imported so far" />
          <Text size="xs" c="dimmed">
            {bytes(sent)} of {bytes(total)}
          </Text>
        </Group>
      )}
      {results.map(([file, result]) => (
        <Stack key={`${file.name} ${file.lastModified}`} gap={6}>
          {"log" in result ? (
            <>
              <Notice tone="info" detail={file.name} hint={describe(result)} />
              <Troubles troubles={result.log.troubles ?? []} />
            </>
          ) : (
            <Notice tone="error" detail={file.name} hint={`${result.detail} ${result.hint ?? ""}`} />
          )}
        </Stack>
      ))}
    </Dialog>
  );
}
