// Lays the parts of the screen out with Ink. It is a bundle of its own, as Ink loads only as an ES module.
// Ink's `render` is not used: it clears the terminal's scrollback for a full screen, and draws nothing where CI is set.
import { Box, renderToString, Text } from "ink";
import type { ReactElement } from "react";
import type { Size } from "./terminal.ts";

/** Each line may hold colours, and no other control character. */
export interface Layout {
  header: { left: string; right: string };
  list?: { width: number; lines: string[] };
  main: string[];
  footer: string[];
}

const Lines = ({ lines }: { lines: string[] }): ReactElement[] =>
  lines.map((line, row) => (
    <Box key={String(row)} height={1} flexShrink={0}>
      <Text wrap="truncate">{line}</Text>
    </Box>
  ));

const divider = {
  borderStyle: "single",
  borderTop: false,
  borderBottom: false,
  borderLeft: false,
  borderDimColor: true,
} as const;

const Screen = ({ header, list, main, footer, columns, rows }: Layout & Size): ReactElement => (
  <Box flexDirection="column" width={columns} height={rows}>
    <Box height={1} flexShrink={0} justifyContent="space-between" columnGap={2}>
      <Text wrap="truncate">{header.left}</Text>
      <Box flexShrink={0}>
        <Text>{header.right}</Text>
      </Box>
    </Box>
    <Box height={rows - 1 - footer.length} flexShrink={0} columnGap={1}>
      {list && (
        <Box flexDirection="column" width={list.width + 1} flexShrink={0} {...divider}>
          <Lines lines={list.lines} />
        </Box>
      )}
      <Box flexDirection="column" flexGrow={1} flexBasis={0}>
        <Lines lines={main} />
      </Box>
    </Box>
    <Lines lines={footer} />
  </Box>
);

/** One line for each row of the terminal. */
export const layOut = (layout: Layout, size: Size): string[] =>
  renderToString(<Screen {...layout} {...size} />, { columns: size.columns }).split("\n");
