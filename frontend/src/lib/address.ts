/** The URL path under which the console is served, with no trailing slash. It is empty at the root. */
export const BASE = new URL(document.baseURI).pathname.replace(/\/$/, "");
