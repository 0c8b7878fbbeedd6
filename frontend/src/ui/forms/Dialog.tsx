import { Button, Group, Modal, Stack, Text } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { type ReactNode, useEffect, useEffectEvent, useId, useRef } from "react";
import { problemOf } from "@/lib/problem";
import { ErrorNotice } from "@/ui/Notice";
import { ActionButton, IGNORE_REPEATS, useActOnce } from "./ActionButton";
import { FormContext, useForm } from "./formState";

export interface Submit {
  label: string;
  onSubmit: () => unknown;
  busy?: boolean;
  danger?: boolean;
  /** A sentence that disables the button and is shown beside it. Empty and invalid fields supply their own. */
  whyDisabled?: string | false | null;
}

interface Props {
  title: string;
  size?: string | number;
  onClose: () => void;
  /** The label of the button that closes the dialog without acting. */
  dismiss?: string;
  submit?: Submit;
  /** A second way to act, placed before the submit button. */
  alternative?: { label: string; onClick: () => unknown };
  /** A failed request. Its errors appear under their fields, and otherwise above the buttons. */
  error?: unknown;
  /** Links or buttons to show with the error. */
  errorActions?: ReactNode;
  children: ReactNode;
}

/** Calls `onRemoved` when the component is removed while the user stays on the page. */
function useOnRemoved(onRemoved: () => void): void {
  const isMounted = useRef(false);
  const notify = useEffectEvent(onRemoved);
  useEffect(() => {
    const page = window.location.href;
    isMounted.current = true;
    return () => {
      isMounted.current = false;
      // React's strict mode unmounts each component once, and mounts it again at once.
      queueMicrotask(() => !isMounted.current && window.location.href === page && notify());
    };
  }, []);
}

/** A dialog is open for as long as it is rendered. A click outside does not close it, since that is easily an accident. */
export function Dialog(props: Props): ReactNode {
  const { title, size = "md", dismiss = "Cancel", submit, alternative, error } = props;
  const form = useForm(error);
  const actOnce = useActOnce(submit?.busy);
  const noteId = useId();
  const whyDisabled = form.whyIncomplete ?? submit?.whyDisabled;
  const lastAction = useRef<"close" | "submit">(null);
  const close = (): void => {
    lastAction.current = "close";
    props.onClose();
  };
  const act = (action: () => unknown): void => {
    lastAction.current = "submit";
    actOnce(action);
  };

  // A dialog belongs to a row, such as a session or a running vacuum, and goes when live data removes that row.
  useOnRemoved(() => {
    if (!submit || submit.busy || lastAction.current === "close" || (lastAction.current === "submit" && !error)) return;
    const outcome = error ? problemOf(error).detail : "Nothing was done.";
    const message = `This dialog closed because what it was about has ended or changed. ${outcome}`;
    notifications.show({ title, message, color: "yellow", withBorder: true, autoClose: 20_000 });
  });

  return (
    <Modal
      opened
      title={title}
      size={size}
      onClose={close}
      closeOnClickOutside={false}
      closeButtonProps={{ "aria-label": "Close" }}
    >
      <form
        {...IGNORE_REPEATS}
        onSubmit={(event) => {
          event.preventDefault();
          if (submit && !whyDisabled) act(submit.onSubmit);
        }}
      >
        <Stack gap="sm">
          <FormContext value={form.context}>{props.children}</FormContext>
          <ErrorNotice error={error} fieldErrors={form.errorsWithoutField} scrollTo>
            {props.errorActions}
          </ErrorNotice>
          {submit && (
            <Group
              justify="flex-end"
              gap="xs"
              pos="sticky"
              bottom={0}
              py="sm"
              mb="calc(-1 * var(--mantine-spacing-md))"
              bg="var(--mantine-color-body)"
              style={{ zIndex: 2 }}
            >
              <Text id={noteId} size="xs" c="dimmed" flex="1 1 150px" aria-live="polite">
                {form.whyIncomplete ?? form.refusalNote ?? submit.whyDisabled}
              </Text>
              <Group gap="xs" justify="flex-end">
                <Button variant="default" onClick={close}>
                  {dismiss}
                </Button>
                {alternative && (
                  <ActionButton variant="default" disabled={submit.busy} onClick={() => act(alternative.onClick)}>
                    {alternative.label}
                  </ActionButton>
                )}
                <Button
                  type="submit"
                  data-acts
                  color={submit.danger ? "red.9" : undefined}
                  disabled={Boolean(whyDisabled)}
                  loading={submit.busy}
                  aria-describedby={noteId}
                >
                  {submit.label}
                </Button>
              </Group>
            </Group>
          )}
        </Stack>
      </form>
    </Modal>
  );
}
