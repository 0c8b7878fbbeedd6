import { Anchor, Button, Code, Text, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { useLocation, useNavigate } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { api, queryClient, type Reason, type Schemas } from "@/api/client";
import { serversQuery } from "@/api/stream";
import { Failure } from "@/features/Loaded";
import { BASE } from "@/lib/address";
import { Doorway } from "./Doorway";

function DemoEntrance({ onPassword }: { onPassword: () => void }): ReactNode {
  const navigate = useNavigate();
  const atHome = useLocation().pathname === "/";
  const enter = useMutation({
    mutationFn: async () => {
      // Only the demo has this route, so it is not in the generated client.
      const response = await fetch(`${BASE}/api/v1/demo/session`, { method: "POST" });
      if (!response.ok) throw await response.json();
      const [server] = (await queryClient.fetchQuery(serversQuery())).items;
      if (atHome && server) await navigate({ to: "/servers/$serverId/live", params: { serverId: server.id } });
      await queryClient.invalidateQueries();
    },
  });
  return (
    <Doorway title="See every vacuum worker" onSubmit={() => enter.mutate()}>
      <Text c="dimmed">
        A real PostgreSQL server is running under a real workload. It is disposable, so change whatever you like.
      </Text>
      <Button type="submit" size="md" loading={enter.isPending} autoFocus>
        Enter the demo
      </Button>
      <Failure error={enter.error} />
      <Anchor component="button" type="button" size="sm" onClick={onPassword}>
        Sign in with a password
      </Anchor>
    </Doorway>
  );
}

function SingleSignOn({ refusal, onPassword }: { refusal: Reason | null; onPassword: () => void }): ReactNode {
  const then = useLocation().href;
  const leave = (): void => window.location.assign(`${BASE}/api/v1/session/oidc?${new URLSearchParams({ then })}`);
  return (
    <Doorway title="Sign in" onSubmit={leave}>
      <Failure error={refusal} />
      <Button type="submit" size="md" autoFocus>
        Use single sign-on
      </Button>
      <Anchor component="button" type="button" size="sm" onClick={onPassword}>
        Sign in with a password
      </Anchor>
    </Doorway>
  );
}

export function SignInPage({ session }: { session: Schemas["SessionView"] }): ReactNode {
  const [withPassword, setWithPassword] = useState(!session.demo && !session.single_sign_on);
  const [name, setName] = useInputState("");
  const [password, setPassword] = useInputState("");
  const signIn = api.useMutation("post", "/api/v1/session", { onSuccess: () => queryClient.invalidateQueries() });
  const onPassword = (): void => setWithPassword(true);
  if (!withPassword && session.demo) return <DemoEntrance onPassword={onPassword} />;
  if (!withPassword) return <SingleSignOn refusal={session.refusal} onPassword={onPassword} />;
  return (
    <Doorway
      title={session.needs_setup ? "No admin yet" : "Sign in"}
      onSubmit={() => signIn.mutate({ body: { name, password } })}
    >
      {session.needs_setup ? (
        <Text>
          Open the one-time link that pgvac printed when it started, or run <Code>pgvac admin-link</Code> for a new one.
        </Text>
      ) : (
        <>
          <TextInput
            label="Name"
            autoComplete="username"
            required
            withAsterisk={false}
            autoFocus
            value={name}
            onChange={setName}
          />
          <TextInput
            label="Password"
            type="password"
            autoComplete="current-password"
            required
            withAsterisk={false}
            value={password}
            onChange={setPassword}
          />
          <Failure error={signIn.error} />
          <Button type="submit" loading={signIn.isPending}>
            Sign in
          </Button>
        </>
      )}
    </Doorway>
  );
}
