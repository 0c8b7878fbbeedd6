import { ActionIcon, Box, Code, CopyButton } from "@mantine/core";
import { IconCheck, IconCopy } from "@tabler/icons-react";
import type { ReactNode } from "react";

interface Props {
  /** Names the block for screen readers. */
  label: string;
  text: string;
  maxHeight?: number;
}

export function CodeBlock({ label, text, maxHeight = 220 }: Props): ReactNode {
  return (
    <Box pos="relative">
      <Code
        block
        role="group"
        aria-label={label}
        tabIndex={0}
        mah={maxHeight}
        pr={40}
        bg="var(--page)"
        bd="1px solid var(--line)"
        style={{ whiteSpace: "pre-wrap", overflowWrap: "anywhere", fontVariantLigatures: "none" }}
      >
        {text}
      </Code>
      <CopyButton value={text}>
        {({ copied, copy }) => (
          <ActionIcon pos="absolute" top={6} right={6} variant="subtle" color="gray" aria-label="Copy" onClick={copy}>
            {copied ? <IconCheck size={15} /> : <IconCopy size={15} />}
          </ActionIcon>
        )}
      </CopyButton>
    </Box>
  );
}
