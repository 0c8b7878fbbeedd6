import { Button, Group, Modal, Stack } from "@mantine/core";
import type { ReactNode } from "react";

interface Props {
  title: string;
  size?: string | number;
  onClose: () => void;
  dismiss?: string;
  submit?: { label: string; onSubmit: () => void; disabled?: boolean; busy?: boolean; danger?: boolean };
  /** Further buttons, placed before the main one. */
  buttons?: ReactNode;
  children: ReactNode;
}

/** Open for as long as it is rendered. */
export function Dialog({
  title,
  size = "md",
  onClose,
  dismiss = "Cancel",
  submit,
  buttons,
  children,
}: Props): ReactNode {
  return (
    <Modal
      opened
      title={title}
      size={size}
      onClose={onClose}
      closeOnClickOutside={!submit}
      closeButtonProps={{ "aria-label": "Close" }}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!submit?.disabled && !submit?.busy) submit?.onSubmit();
        }}
      >
        <Stack gap="sm">
          {children}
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
              <Button variant="default" onClick={onClose}>
                {dismiss}
              </Button>
              {buttons}
              <Button
                type="submit"
                color={submit.danger ? "red.9" : undefined}
                disabled={submit.disabled}
                loading={submit.busy}
              >
                {submit.label}
              </Button>
            </Group>
          )}
        </Stack>
      </form>
    </Modal>
  );
}
