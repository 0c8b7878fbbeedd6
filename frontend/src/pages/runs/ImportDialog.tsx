import { Code, FileInput, Group, Progress, SimpleGrid, Stack, Text } from "@mantine/core";
import { IconFileText } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, type Reason, reread, type Schemas } from "@/api/client";
import { uploadLog } from "@/api/upload";
import { useServer } from "@/features/servers/useServer";
import { bytes, count, plural } from "@/lib/format";
import { problemOf } from "@/lib/problem";
import { Dialog } from "@/ui/forms/Dialog";
import { TextField } from "@/ui/forms/fields";
import { Notice } from "@/ui/Notice";
import { ImportedLogs } from "./ImportedLogs";
import { Troubles } from "./Troubles";

type LogResult = Schemas["LogResult"];

function describeImport({ log: { lines = 0, vacuums = 0, troubles }, runs }: LogResult): string {
  if (!vacuums && troubles?.length) return "No vacuum in this log could be read.";
  if (!vacuums)
    return `No vacuum was found in ${plural(lines, "line")}. Set log_autovacuum_min_duration = 0 to log every autovacuum.`;
  const parts = [
    runs.added && `${count(runs.added)} new`,
    runs.merged && `${count(runs.merged)} merged with runs that pgvac already had`,
    runs.known && `${count(runs.known)} imported before`,
    runs.in_future && `${count(runs.in_future)} skipped because they are dated in the future`,
  ].filter(Boolean);
  const unmatched = runs.without_table
    ? ` ${count(runs.without_table)} could not be matched to one of this server's tables.`
    : "";
  return `${plural(vacuums, "vacuum")} in ${plural(lines, "line")}: ${parts.join(", ") || "none imported"}.${unmatched}`;
}

export function ImportDialog({ onClose }: { onClose: () => void }): ReactNode {
  const server = useServer();
  const [files, setFiles] = useState<File[]>([]);
  const [timeZone, setTimeZone] = useState("");
  const [encoding, setEncoding] = useState("");
  const params = { path: { server_id: server.id } };
  const imports = api.useQuery("get", "/api/v1/servers/{server_id}/log-imports", { params }).data;
  const [sentBytes, setSentBytes] = useState(0);
  const [results, setResults] = useState<[File, LogResult | Reason][]>([]);
  const [abort] = useState(() => new AbortController());
  const totalBytes = files.reduce((sum, { size }) => sum + size, 0);
  const upload = useMutation({
    mutationFn: async () => {
      let finishedBytes = 0;
      setResults([]);
      for (const file of files) {
        setSentBytes(finishedBytes);
        if (abort.signal.aborted) return;
        const onProgress = (fileBytes: number): void => setSentBytes(finishedBytes + fileBytes);
        const options = { time_zone: timeZone.trim(), encoding: encoding.trim() };
        const result = await uploadLog(server.id, file, options, onProgress, abort.signal).catch(problemOf);
        // A wrong time zone or encoding would fail every file, and is shown at its field.
        if ("errors" in result && result.errors?.length) throw result;
        setResults((earlier) => [...earlier, [file, result]]);
        finishedBytes += file.size;
      }
    },
    onSettled: () => Promise.all([reread("/timeline"), reread("/log-imports")]),
  });
  return (
    <Dialog
      title={`Import logs of ${server.name}`}
      size={620}
      error={upload.error}
      dismiss={upload.isPending ? "Stop" : "Close"}
      onClose={() => {
        abort.abort();
        onClose();
      }}
      submit={{
        label: "Import",
        busy: upload.isPending,
        whyDisabled: files.length === 0 && "Choose at least one file.",
        onSubmit: upload.mutate,
      }}
    >
      <Text size="sm" c="dimmed">
        pgvac reads PostgreSQL's own log formats, also compressed or inside a service's JSON or CSV. It keeps only the
        vacuums, and imports none twice. To follow a log, start pgvac with{" "}
        <Code style={{ whiteSpace: "nowrap" }}>--log-dir</Code>, or pipe it to{" "}
        <Code style={{ whiteSpace: "nowrap" }}>pgvac import-log -</Code>.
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
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <TextField
          name="time_zone"
          label="Time zone"
          placeholder="The server's log_timezone"
          maxLength={100}
          value={timeZone}
          onChange={setTimeZone}
        />
        <TextField
          name="encoding"
          label="Encoding"
          placeholder={imports?.encoding}
          maxLength={100}
          value={encoding}
          onChange={setEncoding}
        />
      </SimpleGrid>
      {upload.isPending && (
        <Group gap="sm" wrap="nowrap">
          <Progress flex={1} value={(sentBytes / Math.max(totalBytes, 1)) * 100} aria-label="Imported so far" />
          <Text size="xs" c="dimmed">
            {bytes(sentBytes)} of {bytes(totalBytes)}
          </Text>
        </Group>
      )}
      {results.map(([file, result]) => (
        <Stack key={`${file.name} ${file.lastModified}`} gap={6}>
          {"log" in result ? (
            <>
              <Notice tone="info" detail={file.name} hint={describeImport(result)} />
              <Troubles troubles={result.log.troubles ?? []} />
            </>
          ) : (
            <Notice tone="error" detail={file.name} hint={`${result.detail} ${result.hint ?? ""}`} />
          )}
        </Stack>
      ))}
      {imports && imports.total > 0 && <ImportedLogs imports={imports} />}
    </Dialog>
  );
}
