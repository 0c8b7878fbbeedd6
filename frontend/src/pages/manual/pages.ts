// The manual is docs/, built into the console so that it needs no network and matches the installed release.
const byFileName = (files: Record<string, string>): Map<string, string> =>
  new Map(Object.entries(files).map(([path, content]) => [path.replace(/^.*?\/docs\//, ""), content]));

const TEXTS = byFileName(
  import.meta.glob("../../../../docs/**/*.md", { query: "?raw", import: "default", eager: true }),
);
const IMAGES = byFileName(
  import.meta.glob("../../../../docs/images/*", { query: "?url", import: "default", eager: true }),
);

const pageOf = (file: string): string => file.replace(/(^README)?\.md$/, "");

/** Each page's Markdown, by its address within the manual. The contents page has the empty address. */
export const PAGES = new Map([...TEXTS].map(([file, text]) => [pageOf(file), text]));

const follow = (page: string, link: string): URL => new URL(link, `file:///${page}`);

/** Where a relative link on a page leads. */
export function linkTarget(page: string, link: string): string {
  const { pathname, hash } = follow(page, link);
  return pageOf(pathname.slice(1)) + hash;
}

export const imageAddress = (page: string, link: string): string | undefined =>
  IMAGES.get(follow(page, link).pathname.slice(1));
