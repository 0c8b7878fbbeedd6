import { MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import {
  createMemoryHistory,
  createRootRoute,
  createRoute,
  createRouter,
  RouterProvider,
} from "@tanstack/react-router";
import { act, render } from "@testing-library/react";
import userEvent from "@testing-library/user-event";
import type { ReactNode } from "react";
import { queryClient, type Server } from "@/api/client";
import { type Role, sessionQuery } from "@/api/session";
import { serversQuery } from "@/api/stream";
import { theme, variables } from "@/app/theme";
import { fakeApi } from "./fakeApi";

interface Options {
  role?: Role;
  /** The fields that the test needs of the server `s1`. */
  server?: Partial<Server>;
  /** The route's path as app/router.tsx has it, such as "/servers/$serverId/tables/$tableId". */
  route?: string;
  url?: string;
}

/** Renders inside the app's theme, query client and a router, for a signed-in user on the server `s1`. */
export async function renderInApp(ui: ReactNode, options: Options = {}) {
  const { role = "admin", route = "/servers/$serverId", url = route.replace("$serverId", "s1") } = options;
  const server = { id: "s1", name: "shop", read_only: null, not_seen: [], ...options.server };
  if (!fakeApi.has("GET /session")) fakeApi.on("GET /session", { caller: { user_id: "u1", name: "dba", role } });
  if (!fakeApi.has("GET /servers")) fakeApi.on("GET /servers", { items: [server], total: 1 });
  await Promise.all([queryClient.fetchQuery(sessionQuery()), queryClient.fetchQuery(serversQuery())]);

  // Hooks look routes up by id, so these have the ids of the app's own.
  const root = createRootRoute();
  const app = createRoute({ getParentRoute: () => root, id: "app" });
  const serverRoute = createRoute({ getParentRoute: () => app, path: "/servers/$serverId" });
  const parent = route.startsWith("/servers/$serverId") ? serverRoute : app;
  const path = route.replace("/servers/$serverId", "") || "/";
  const page = createRoute({ getParentRoute: () => parent, path, component: () => ui });
  const router = createRouter({
    routeTree: root.addChildren([app.addChildren([parent === app ? page : serverRoute.addChildren([page])])]),
    history: createMemoryHistory({ initialEntries: [url] }),
    defaultNotFoundComponent: () => null,
  });
  await router.load();

  await act(async () =>
    render(
      <MantineProvider theme={theme} cssVariablesResolver={variables} env="test">
        <QueryClientProvider client={queryClient}>
          <Notifications />
          <RouterProvider router={router} />
        </QueryClientProvider>
      </MantineProvider>,
    ),
  );
  return { user: userEvent.setup(), router };
}
