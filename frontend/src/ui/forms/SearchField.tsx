import { TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { type ReactNode, useEffect, useRef } from "react";

interface Props {
  label: string;
  placeholder: string;
  value: string | undefined;
  onChange: (value: string) => void;
}

export function SearchField({ label, placeholder, value, onChange }: Props): ReactNode {
  const searchAfterPause = useDebouncedCallback((typed: string) => onChange(typed.trim()), 200);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    // The field follows the URL, as after Back, except while the user is typing in it.
    if (input.current && document.activeElement !== input.current) input.current.value = value ?? "";
  }, [value]);
  return (
    <TextInput
      ref={input}
      type="search"
      aria-label={label}
      placeholder={placeholder}
      leftSection={<IconSearch size={15} />}
      flex="1 1 220px"
      maw={{ sm: 340 }}
      maxLength={200}
      onChange={(event) => searchAfterPause(event.currentTarget.value)}
    />
  );
}
