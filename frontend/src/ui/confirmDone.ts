import { notifications } from "@mantine/notifications";

/** Shows a brief notification that an action has succeeded. */
export function confirmDone(message: string): void {
  notifications.show({ message, color: "teal", withBorder: true, withCloseButton: false });
}
