import type { ReactNode } from "react";
import Markdown from "react-markdown";
import rehypeSlug from "rehype-slug";
import remarkGfm from "remark-gfm";
import { manualAddress } from "@/ui/ManualLink";
import classes from "./Manual.module.css";
import { imageAddress, linkTarget } from "./pages";

export function ManualText({ page, text }: { page: string; text: string }): ReactNode {
  return (
    <article className={classes.text}>
      <Markdown
        remarkPlugins={[remarkGfm]}
        rehypePlugins={[rehypeSlug]}
        urlTransform={(link, attribute) =>
          attribute === "src" ? imageAddress(page, link) : manualAddress(linkTarget(page, link))
        }
        components={{
          // Wide tables scroll by themselves, and the keyboard must be able to reach that.
          table: ({ children }) => (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: see above
            <table tabIndex={0}>{children}</table>
          ),
        }}
      >
        {text}
      </Markdown>
    </article>
  );
}
