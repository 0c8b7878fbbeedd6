import { Anchor, AppShell, Container, Group } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { useLocation, useParams } from "@tanstack/react-router";
import { type ReactNode, useEffect } from "react";
import { Logo } from "@/ui/Logo";
import { manualAddress } from "@/ui/ManualLink";
import { Empty } from "@/ui/Panel";
import { TextLink } from "@/ui/TextLink";
import { ManualText } from "./ManualText";
import { PAGES } from "./pages";

/** It needs no sign-in, so that it can be read while the store is down. */
export function ManualPage(): ReactNode {
  const page = useParams({ from: "/manual/$" })._splat ?? "";
  const { hash } = useLocation();
  const text = PAGES.get(page);
  useDocumentTitle(`${text?.match(/^# (.*)/)?.[1] ?? "Manual"} · pgvac`);
  // The browser looks for the heading before this page has been drawn.
  useEffect(() => {
    document.getElementById(hash)?.scrollIntoView();
  }, [hash]);
  const contents = (
    <Anchor href={manualAddress("")} size="sm">
      Contents
    </Anchor>
  );
  return (
    <AppShell header={{ height: 52 }} bg="var(--surface)">
      <AppShell.Header>
        <Group h="100%" px="md" gap="lg" wrap="nowrap">
          <Logo />
          {contents}
          <TextLink to="/" fz="sm" ml="auto">
            Open the console
          </TextLink>
        </Group>
      </AppShell.Header>
      <AppShell.Main>
        <Container size={860} py="xl">
          {text ? (
            <ManualText page={page} text={text} />
          ) : (
            <Empty title="The manual has no such page">{contents}</Empty>
          )}
        </Container>
      </AppShell.Main>
    </AppShell>
  );
}
