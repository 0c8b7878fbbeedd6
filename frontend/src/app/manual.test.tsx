import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { ManualText } from "@/pages/manual/ManualText";
import { PAGES } from "@/pages/manual/pages";
import { MANUAL_PLACES } from "./manualPlaces";

const rendered = new Map(
  [...PAGES].map(([page, text]) => {
    const html = renderToStaticMarkup(<ManualText page={page} text={text} />);
    return [page, new DOMParser().parseFromString(html, "text/html")];
  }),
);

const links = [...rendered].flatMap(([page, html]) =>
  [...html.querySelectorAll("a")].map((link) => ({
    page,
    to: link.getAttribute("href")?.replace("/manual/", "") ?? "",
  })),
);

function exists(place: string): boolean {
  const [page = "", heading] = place.split("#");
  const html = rendered.get(page);
  return Boolean(heading ? html?.getElementById(heading) : html);
}

test("every link leads to a page and heading of the manual, so none needs the network", () => {
  expect(links.length).toBeGreaterThan(PAGES.size);
  expect(links.filter(({ to }) => !exists(to))).toEqual([]);
});

test("the contents page lists every page", () => {
  const listed = links.filter(({ page }) => page === "").map(({ to }) => to);
  expect(["", ...listed].sort()).toEqual([...PAGES.keys()].sort());
});

test("every picture is built in", () => {
  const pictures = [...rendered.values()].flatMap((html) => [...html.querySelectorAll("img")]);
  expect(pictures.length).toBeGreaterThan(0);
  expect(pictures.filter((picture) => !picture.getAttribute("src")).map(({ alt }) => alt)).toEqual([]);
});

test("every screen's place in the manual exists", () => {
  const places = Object.values(MANUAL_PLACES).flatMap((screen) => Object.values(screen));
  expect(places.filter((place) => !exists(place))).toEqual([]);
});
