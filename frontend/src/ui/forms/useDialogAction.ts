import { notifications } from "@mantine/notifications";
import { useIsMutating, useMutation } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { problemOf } from "@/lib/problem";

interface Options<Variables> {
  title: string;
  /** Tells apart the actions of dialogs that have the same title. */
  subject?: string;
  act: (variables: Variables) => Promise<unknown>;
  onSuccess?: () => void;
  /** Called only while the dialog is open. After it has closed, the error becomes a notification. */
  onError?: (error: unknown) => void;
}

/**
 * Runs a dialog's action. The request outlives a dialog that is closed, so a dialog that is opened again stays busy
 * until that request has ended, and cannot send it a second time.
 */
export function useDialogAction<Variables = void>({ title, subject, act, onSuccess, onError }: Options<Variables>) {
  const isOpen = useRef(false);
  useEffect(() => {
    isOpen.current = true;
    return () => {
      isOpen.current = false;
    };
  }, []);
  const { mutate, isPending, error, variables } = useMutation({
    mutationFn: (sent: { name: string; variables: Variables }) => act(sent.variables),
    onSuccess: () => onSuccess?.(),
    onError: (failure: unknown) => {
      if (isOpen.current) onError?.(failure);
      else notifications.show({ title, message: problemOf(failure).detail, color: "red", autoClose: false });
    },
  });
  const name = JSON.stringify([title, subject]);
  const underWay = useIsMutating({
    predicate: ({ state }) => (state.variables as { name?: unknown } | undefined)?.name === name,
  });
  return {
    start: (variables: Variables) => mutate({ name, variables }),
    busy: isPending || underWay > 0,
    error,
    variables: variables?.variables,
    isOpen,
  };
}
