import { SimpleGrid } from "@mantine/core";
import type { ComponentProps, ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { SelectField, TextField } from "@/ui/forms/fields";
import { NumberField } from "@/ui/forms/NumberField";
import { choicesOf } from "@/ui/forms/Select";

type Receiver = Schemas["NewAlertRoute"]["receiver"];
export type ReceiverKind = Receiver["kind"];

const EMPTY_TEXTS = {
  url: "",
  secret: "",
  routing_key: "",
  host: "",
  user: "",
  password: "",
  sender: "",
  recipients: "",
};
const SUBMISSION_PORT = 587;

/** What has been typed for a receiver, under the names that the API uses. Each kind uses some of the fields. */
export type ReceiverDraft = typeof EMPTY_TEXTS & {
  port: number | undefined;
  security: NonNullable<Schemas["MailBody"]["security"]>;
};

export const EMPTY_RECEIVER: ReceiverDraft = { ...EMPTY_TEXTS, port: SUBMISSION_PORT, security: "starttls" };

export function receiverOf(kind: ReceiverKind, draft: ReceiverDraft): Receiver {
  const url = draft.url.trim();
  if (kind === "slack") return { kind, url };
  if (kind === "webhook") return { kind, url, secret: draft.secret };
  if (kind === "pagerduty") return { kind, routing_key: draft.routing_key, url: url || undefined };
  return {
    kind,
    host: draft.host.trim(),
    port: draft.port,
    security: draft.security,
    user: draft.user || null,
    password: draft.password || null,
    sender: draft.sender.trim(),
    recipients: draft.recipients.split(/[\s,;]+/).filter(Boolean),
  };
}

interface Props {
  kind: ReceiverKind;
  draft: ReceiverDraft;
  onChange: (draft: ReceiverDraft) => void;
}

const SECRET = { type: "password", autoComplete: "new-password" };

export function ReceiverFields({ kind, draft, onChange }: Props): ReactNode {
  const field = (name: keyof typeof EMPTY_TEXTS, label: string, props?: Partial<ComponentProps<typeof TextField>>) => (
    <TextField
      name={`receiver.${name}`}
      label={label}
      required
      value={draft[name]}
      onChange={(text) => onChange({ ...draft, [name]: text })}
      {...props}
    />
  );
  if (kind === "slack") return field("url", "URL", { description: "Enter the URL of a Slack incoming webhook." });
  if (kind === "webhook") {
    return (
      <>
        {field("url", "URL")}
        {field("secret", "Signing secret", { ...SECRET, description: "Use at least 16 characters." })}
      </>
    );
  }
  if (kind === "pagerduty") {
    return (
      <>
        {field("routing_key", "Integration key", { ...SECRET, description: "Use an Events API v2 integration." })}
        {field("url", "URL", { required: false, description: "Leave this empty for PagerDuty's US region." })}
      </>
    );
  }
  return (
    <>
      <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
        {field("host", "SMTP host")}
        <NumberField
          name="receiver.port"
          label="Port"
          required
          min={1}
          max={65_535}
          initial={draft.port}
          onChange={(port) => onChange({ ...draft, port })}
        />
        {field("user", "User", { required: false, placeholder: "None" })}
        {field("password", "Password", { ...SECRET, required: false })}
        <SelectField
          name="receiver.security"
          label="Encryption"
          choices={choicesOf({ starttls: "STARTTLS", tls: "TLS", none: "None" })}
          value={draft.security}
          onChange={(security) => onChange({ ...draft, security })}
        />
        {field("sender", "From", { inputMode: "email" })}
      </SimpleGrid>
      {field("recipients", "To", { inputMode: "email", description: "Separate several addresses with commas." })}
    </>
  );
}
