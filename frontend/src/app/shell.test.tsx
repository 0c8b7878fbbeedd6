import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { fakeApi, problem } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { Finder } from "./Finder";
import { HelpButton } from "./HelpButton";
import { ServerFrame } from "./ServerFrame";
import { UserMenu } from "./UserMenu";

const SERVERS = Array.from({ length: 12 }, (_, index) => ({ id: `s${index + 1}`, name: `db${index + 1}` }));

async function search(name: string): Promise<void> {
  fakeApi.on("GET /servers", { items: SERVERS, total: SERVERS.length });
  const { user } = await renderInApp(<Finder serverId="s1" />);
  await user.click(screen.getByRole("button", { name: "Find a server or table" }));
  await user.click(await screen.findByLabelText("Server or table name"));
  await user.paste(name);
}

test("the finder finds a table on the last of many servers", async () => {
  const orders = { id: "1-2", database: "shop", schema: "public", name: "orders" };
  fakeApi.on("GET /servers/{server_id}/tables", ({ url }) => ({
    items: url.pathname.includes("/s12/") ? [orders] : [],
  }));
  await search("orders");
  expect((await screen.findByText("public.orders")).parentElement?.textContent).toContain("db12 / shop");
});

test("the finder does not deny a table when a search failed", async () => {
  fakeApi.on("GET /servers/{server_id}/tables", problem(403, "Refused."));
  await search("orders");
  await screen.findByText(/could not be searched/);
  expect(screen.queryByText(/No server or table/)).toBeNull();
});

test("a server that was never reached shows its error once, and the way on", async () => {
  const error = { detail: "Connection refused.", hint: "Check the port." };
  await renderInApp(<ServerFrame />, { server: { address: "db1:5432", source: "added", capabilities: null, error } });
  expect(screen.getAllByText(/Connection refused/)).toHaveLength(1);
  expect(screen.getByText(/has never reached db1:5432/)).toBeTruthy();
  expect(screen.getByRole("link", { name: "on the Fleet screen" })).toBeTruthy();
});

test("a sign-out that fails says so", async () => {
  fakeApi.on("DELETE /session", problem(503, "The store cannot be reached."));
  const { user } = await renderInApp(<UserMenu />);
  await user.click(screen.getByRole("button", { name: "Account" }));
  await user.click(await screen.findByText("Sign out"));
  expect((await screen.findByRole("alert")).textContent).toBe("You are still signed in.The store cannot be reached.");
});

test.each([
  ["", "jobs#the-queue"],
  ["?tab=policies", "changes#policies"],
])("the help button on the Jobs screen%s leads to %s", async (tab, place) => {
  await renderInApp(<HelpButton />, { route: "/servers/$serverId/jobs", url: `/servers/s1/jobs${tab}` });
  expect(screen.getByRole("link").getAttribute("href")).toBe(`/manual/${place}`);
});
