import { screen } from "@testing-library/react";
import { expect, test } from "vitest";
import { fakeApi } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { RelatedServers } from "./RelatedServers";

const relation = (serverId: string, role: string, name: string, certain = true) => ({
  server_id: serverId,
  other: { id: name, name },
  role,
  certain,
  evidence: "",
});

test("a server's relations are grouped, and an uncertain one is worded as such", async () => {
  const items = [
    relation("a", "standby", "east"),
    relation("a", "standby", "west"),
    relation("a", "publisher", "source", false),
    relation("east", "primary", "a"),
  ];
  fakeApi.on("GET /topology", { items, total: items.length });
  await renderInApp(<RelatedServers serverId="a" />, { route: "/" });
  const groups = (await screen.findByRole("group", { name: "Related servers" })).children;
  expect([...groups].map((group) => group.textContent)).toEqual([
    "Possibly subscribes to source",
    "Streams to east, west",
  ]);
});
