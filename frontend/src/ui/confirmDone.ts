import { notifications } from "@mantine/notifications";

export function confirmDone(message: string): void {
  notifications.show({ message, color: "teal", withBorder: true, withCloseButton: false });
}
