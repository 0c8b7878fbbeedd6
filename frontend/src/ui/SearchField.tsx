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
  const search = useDebouncedCallback((typed: string) => onChange(typed.trim()), 200);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    // Follows the URL, as after Back, but not while it would overwrite what is being typed.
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
      onChange={(event) => search(event.currentTarget.value)}
    />
  );
}
