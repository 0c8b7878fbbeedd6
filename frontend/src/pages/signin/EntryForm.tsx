import { Button, Center, Paper, Stack, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import { IGNORE_REPEATS, useActOnce } from "@/ui/forms/ActionButton";
import { FormContext, useForm } from "@/ui/forms/formState";
import { Logo } from "@/ui/Logo";
import { ErrorNotice } from "@/ui/Notice";

interface Props {
  title: string;
  submit?: { label: string; onSubmit: () => void; busy?: boolean; autoFocus?: boolean };
  /** A failed request. Its errors appear under their fields, and otherwise above the button. */
  error?: unknown;
  footer?: ReactNode;
  children?: ReactNode;
}

/** The form in the middle of every page that someone sees before they are signed in. */
export function EntryForm({ title, submit, error, footer, children }: Props): ReactNode {
  useDocumentTitle(`${title} · pgvac`);
  const form = useForm(error);
  const actOnce = useActOnce(submit?.busy);
  return (
    <Center component="main" mih="90dvh" p="md">
      <Paper withBorder p="xl" w={400} maw="100%">
        <form
          {...IGNORE_REPEATS}
          onSubmit={(event) => {
            event.preventDefault();
            if (submit) actOnce(submit.onSubmit);
          }}
        >
          <Stack>
            <Logo />
            <Title order={1}>{title}</Title>
            <FormContext value={form.context}>{children}</FormContext>
            <ErrorNotice error={error} fieldErrors={form.errorsWithoutField} />
            {submit && (
              <Button type="submit" data-acts loading={submit.busy} autoFocus={submit.autoFocus}>
                {submit.label}
              </Button>
            )}
            {footer}
          </Stack>
        </form>
      </Paper>
    </Center>
  );
}
