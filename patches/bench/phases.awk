# Draws an SVG of time per phase. Each line of input is: case|server|scan|indexes|heap|label, with times in seconds.
BEGIN { FS = "|"; split("#3b82c4 #e08a2e #3f9d6b", color, " "); split("scanning heap,indexes,vacuuming heap", phase, ",") }
{ line[NR] = $0; if ($3 + $4 + $5 > longest) longest = $3 + $4 + $5 }
END {
  left = 230; per_second = 400 / longest; height = 50 + NR * 31
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 760 %d\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#222\">\n", height
  print "<title>Seconds per phase of a vacuum, stock and patched</title>"
  print "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>"
  for (p = 1; p <= 3; p++) {
    x = left + (p == 1 ? 0 : p == 2 ? 130 : 220)
    printf "<rect x=\"%d\" y=\"14\" width=\"12\" height=\"12\" fill=\"%s\"/><text x=\"%d\" y=\"25\">%s</text>\n", x, color[p], x + 18, phase[p]
  }
  y = 28
  for (n = 1; n <= NR; n++) {
    split(line[n], field, "|")
    y += n % 2 ? 14 : 0
    if (n % 2) printf "<text x=\"12\" y=\"%d\" font-weight=\"bold\">%s</text>\n", y + 27, field[1]
    printf "<text x=\"%d\" y=\"%d\" text-anchor=\"end\" fill=\"#555\">%s</text>\n", left - 8, y + 15, field[2]
    x = left
    for (p = 1; p <= 3; p++) {
      width = field[p + 2] * per_second
      if (width > 0) printf "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"20\" fill=\"%s\"/>\n", x, y, width, color[p]
      x += width
    }
    printf "<text x=\"%.1f\" y=\"%d\">%s</text>\n", x + 8, y + 15, field[6]
    y += 24
  }
  print "</svg>"
}
