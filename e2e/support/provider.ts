import { once } from "node:events";
import type { Server } from "node:http";
import Provider from "oidc-provider";

export const CLIENT_SECRET = "a secret: with +/% in it";

/** A real OpenID provider. Anyone may sign in, and is in the group that has their name. */
export async function startProvider(port: number, redirectUri: string): Promise<Server> {
  const provider = new Provider(`http://127.0.0.1:${port}`, {
    clients: [{ client_id: "pgvac", client_secret: CLIENT_SECRET, redirect_uris: [redirectUri] }],
    claims: { profile: ["preferred_username"], groups: ["groups"] },
    pkce: { required: () => true },
    findAccount: (_: unknown, sub: string) => ({
      accountId: sub,
      claims: () => ({ sub, preferred_username: `one of ${sub}`, groups: [sub] }),
    }),
  });
  // Its sign-in page would fetch a font from the internet.
  provider.use(async (context: { body: unknown }, next: () => Promise<void>) => {
    await next();
    if (typeof context.body === "string") context.body = context.body.replaceAll(/@import url\([^)]*\);/g, "");
  });
  const server = provider.listen(port, "127.0.0.1");
  await once(server, "listening");
  return server;
}
