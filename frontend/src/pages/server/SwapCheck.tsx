import { Code, FileInput, Group, Stack, Text } from "@mantine/core";
import { IconFileText } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { RoleButton } from "@/features/RoleButton";
import { useServerId } from "@/features/servers/useServer";
import { plural } from "@/lib/format";
import { ErrorNotice, Notice } from "@/ui/Notice";
import { Panel } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";
import { Time } from "@/ui/Time";
import { ChecklistLine } from "./ChecklistLine";

function verdictOf({ safe, total }: Schemas["SwapCheck"]): string {
  if (safe) return "The swap is safe.";
  return total ? `${plural(total, "thing")} would break.` : "pgvac found nothing, but could not check everything.";
}

function Outcome({ check }: { check: Schemas["SwapCheck"] }): ReactNode {
  return (
    <>
      <Text size="sm" role="status">
        <strong>{verdictOf(check)}</strong> pgvac checked <Time at={check.checked_at} />, for a swap to{" "}
        {check.new_is_patched ? "patched" : "stock"} PostgreSQL {check.new_version}. The new server must see the same
        folders and files, such as tablespaces and certificates. Check each standby too.
      </Text>
      {check.items.map(({ database, detail, hint }, position) => (
        <ChecklistLine
          key={`${database} ${detail}`}
          number={position + 1}
          database={database}
          detail={detail}
          note={hint}
        />
      ))}
      {check.unchecked.map((reason) => (
        <Notice key={reason.detail} tone="warning" {...reason} />
      ))}
    </>
  );
}

export function SwapCheck({ isPatched }: { isPatched: boolean }): ReactNode {
  const params = { path: { server_id: useServerId() } };
  const [file, setFile] = useState<File | null>(null);
  const check = api.useMutation("post", "/api/v1/servers/{server_id}/swap/check");
  const choose = (chosen: File | null): void => {
    setFile(chosen);
    check.reset();
  };
  const send = (): void => void file?.text().then((description) => check.mutate({ params, body: { description } }));
  return (
    <Panel title={isPatched ? "Swapping to other binaries" : "Swapping to the patched server"}>
      <Stack gap="sm">
        <Text size="sm" c="dimmed">
          This lists what new binaries would break: authentication methods, libraries, extensions, locales, build
          options and huge pages. It changes nothing. Run{" "}
          <Code style={{ whiteSpace: "nowrap" }}>pgvac-describe-binaries</Code> beside them, as{" "}
          <TextLink td="underline" to="/manual/$" params={{ _splat: "packages" }}>
            the manual
          </TextLink>{" "}
          shows, and choose the file that it printed.
        </Text>
        <Group align="flex-end" gap="xs">
          <FileInput
            label="Description of the new binaries"
            placeholder="Choose a file"
            leftSection={<IconFileText size={15} />}
            flex="0 1 320px"
            miw={0}
            value={file}
            onChange={choose}
          />
          <RoleButton
            needs="admin"
            variant="default"
            whyDisabled={!file && "Choose a description first."}
            loading={check.isPending}
            onClick={send}
          >
            Check the swap
          </RoleButton>
        </Group>
        {check.data && <Outcome check={check.data} />}
        <ErrorNotice error={check.error} />
      </Stack>
    </Panel>
  );
}
