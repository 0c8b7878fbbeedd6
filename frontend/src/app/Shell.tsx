import { AppShell, Box, Burger, Group, Stack } from "@mantine/core";
import { Outlet, useParams } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import { identityOf, useSession } from "@/api/session";
import { useDisconnected, useStream } from "@/api/stream";
import { Loaded } from "@/features/Loaded";
import { SignInPage } from "@/pages/signin/SignInPage";
import { Logo } from "@/ui/Logo";
import { Notice } from "@/ui/Notice";
import { TextLink } from "@/ui/TextLink";
import { Finder } from "./Finder";
import { HelpButton } from "./HelpButton";
import { Navigation } from "./Navigation";
import { UserMenu } from "./UserMenu";

function Frame(): ReactNode {
  const { serverId } = useParams({ strict: false });
  const [menuOpen, setMenuOpen] = useState(false);
  useStream(serverId);
  return (
    <AppShell
      header={{ height: 52 }}
      navbar={{ width: 208, breakpoint: "md", collapsed: { mobile: !menuOpen } }}
      padding={{ base: "sm", sm: "lg" }}
    >
      <AppShell.Header>
        <Group h="100%" px="md" gap="sm" wrap="nowrap">
          <Burger
            size="sm"
            hiddenFrom="md"
            aria-label="Navigation"
            opened={menuOpen}
            onClick={() => setMenuOpen(!menuOpen)}
          />
          <TextLink to="/" c="inherit" underline="never" mr="auto">
            <Logo />
          </TextLink>
          <Finder serverId={serverId} />
          <HelpButton />
          <UserMenu />
        </Group>
      </AppShell.Header>
      <AppShell.Navbar p="xs" style={{ overflowY: "auto" }} onClick={() => setMenuOpen(false)}>
        <Navigation serverId={serverId} />
      </AppShell.Navbar>
      <AppShell.Main>
        <Stack maw={1800} mx="auto">
          {useDisconnected() && (
            <Notice
              tone="error"
              detail="The console is not answering."
              hint="This page is out of date until the browser reconnects, which it does by itself."
            />
          )}
          <Box>
            <Outlet />
          </Box>
        </Stack>
      </AppShell.Main>
    </AppShell>
  );
}

export function Shell(): ReactNode {
  return (
    <Loaded query={useSession()}>
      {(session) => (session.caller ? <Frame key={identityOf(session)} /> : <SignInPage session={session} />)}
    </Loaded>
  );
}
