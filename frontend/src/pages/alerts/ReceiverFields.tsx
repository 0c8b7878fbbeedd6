import { NativeSelect, SimpleGrid, TextInput, type TextInputProps } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { choices } from "./words";

type Receiver = Schemas["NewAlertRoute"]["receiver"];
export type Kind = Receiver["kind"];

export const BLANK = {
  url: "",
  secret: "",
  host: "",
  port: "587",
  security: "starttls",
  user: "",
  sender: "",
  recipients: "",
};
export type Draft = typeof BLANK;

export function receiverOf(kind: Kind, { url, secret, ...mail }: Draft): Receiver {
  if (kind === "slack") return { kind, url };
  if (kind === "webhook") return { kind, url, secret };
  if (kind === "pagerduty") return { kind, routing_key: secret, url: url || undefined };
  return {
    kind,
    host: mail.host.trim(),
    port: Number(mail.port),
    security: mail.security as Schemas["MailBody"]["security"],
    user: mail.user || null,
    password: secret || null,
    sender: mail.sender.trim(),
    recipients: mail.recipients.split(/[\s,;]+/).filter(Boolean),
  };
}

interface Props {
  kind: Kind;
  draft: Draft;
  onChange: (draft: Draft) => void;
}

export function ReceiverFields({ kind, draft, onChange }: Props): ReactNode {
  const bound = (name: keyof Draft): { value: string; onChange: (event: { target: { value: string } }) => void } => ({
    value: draft[name],
    onChange: ({ target }) => onChange({ ...draft, [name]: target.value }),
  });
  const field = (name: keyof Draft, label: string, more?: TextInputProps): ReactNode => (
    <TextInput label={label} required withAsterisk={false} autoComplete="off" {...bound(name)} {...more} />
  );
  const hidden = { type: "password", autoComplete: "new-password" };
  if (kind === "slack") return field("url", "URL", { type: "url", description: "Of an incoming webhook." });
  if (kind === "webhook") {
    return (
      <>
        {field("url", "URL", { type: "url" })}
        {field("secret", "Signing secret", { ...hidden, minLength: 16, description: "At least 16 characters." })}
      </>
    );
  }
  if (kind === "pagerduty") {
    return (
      <>
        {field("secret", "Integration key", { ...hidden, description: "Of an Events API v2 integration." })}
        {field("url", "URL", { type: "url", required: false, description: "Only for a region other than the US." })}
      </>
    );
  }
  return (
    <>
      <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
        {field("host", "SMTP host")}
        {field("port", "Port", { inputMode: "numeric", pattern: "[0-9]+" })}
        {field("user", "User", { required: false, placeholder: "None" })}
        {field("secret", "Password", { ...hidden, required: false })}
        <NativeSelect
          label="Encryption"
          data={choices({ starttls: "STARTTLS", tls: "TLS", none: "None" })}
          {...bound("security")}
        />
        {field("sender", "From", { type: "email" })}
      </SimpleGrid>
      {field("recipients", "To", { type: "email", multiple: true, description: "Separate several by commas." })}
    </>
  );
}
