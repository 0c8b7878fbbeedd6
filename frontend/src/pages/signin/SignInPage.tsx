import { Anchor, Code, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useLocation, useNavigate } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, queryClient, type Reason, type Schemas } from "@/api/client";
import { serversQuery } from "@/api/stream";
import { BASE } from "@/lib/address";
import { TextField } from "@/ui/forms/fields";
import { EntryForm } from "./EntryForm";

function DemoSignIn({ footer }: { footer: ReactNode }): ReactNode {
  const navigate = useNavigate();
  const isAtHome = useLocation().pathname === "/";
  const enter = useMutation({
    mutationFn: async () => {
      // Only the demo has this route, so it is not in the generated client.
      const response = await fetch(`${BASE}/api/v1/demo/session`, { method: "POST" });
      if (!response.ok) throw await response.json();
      const [server] = (await queryClient.fetchQuery(serversQuery())).items;
      if (isAtHome && server) await navigate({ to: "/servers/$serverId/live", params: { serverId: server.id } });
      await queryClient.invalidateQueries();
    },
  });
  return (
    <EntryForm
      title="See every vacuum worker"
      error={enter.error}
      submit={{ label: "Enter the demo", onSubmit: enter.mutate, busy: enter.isPending, autoFocus: true }}
      footer={footer}
    >
      <Text c="dimmed">
        A real PostgreSQL server is running under a real workload. It is disposable, so change whatever you like.
      </Text>
    </EntryForm>
  );
}

function SingleSignOn({ refusal, footer }: { refusal: Reason | null; footer: ReactNode }): ReactNode {
  const query = new URLSearchParams([["then", useLocation().href]]);
  const onSubmit = (): void => window.location.assign(`${BASE}/api/v1/session/oidc?${query}`);
  return (
    <EntryForm
      title="Sign in"
      error={refusal}
      submit={{ label: "Use single sign-on", onSubmit, autoFocus: true }}
      footer={footer}
    />
  );
}

function PasswordSignIn(): ReactNode {
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const signIn = api.useMutation("post", "/api/v1/session", { onSuccess: () => queryClient.invalidateQueries() });
  const onSubmit = (): void => signIn.mutate({ body: { name, password } });
  return (
    <EntryForm title="Sign in" error={signIn.error} submit={{ label: "Sign in", onSubmit, busy: signIn.isPending }}>
      <TextField name="name" label="Name" autoComplete="username" required autoFocus value={name} onChange={setName} />
      <TextField
        name="password"
        label="Password"
        type="password"
        autoComplete="current-password"
        required
        value={password}
        onChange={setPassword}
      />
    </EntryForm>
  );
}

export function SignInPage({ session }: { session: Schemas["SessionView"] }): ReactNode {
  const [wantsPassword, setWantsPassword] = useState(false);
  const passwordLink = (
    <Anchor component="button" type="button" size="sm" onClick={() => setWantsPassword(true)}>
      Sign in with a password
    </Anchor>
  );
  if (session.demo && !wantsPassword) return <DemoSignIn footer={passwordLink} />;
  if (session.single_sign_on && !wantsPassword) return <SingleSignOn refusal={session.refusal} footer={passwordLink} />;
  if (!session.needs_setup) return <PasswordSignIn />;
  return (
    <EntryForm title="No admin yet">
      <Text>
        Open the one-time link that pgvac printed when it started, or run <Code>pgvac admin-link</Code> for a new one.
      </Text>
    </EntryForm>
  );
}
