import type { RunView } from '../../engine/run.ts';
import type { RunEvent } from '../../engine/walk/run-events.ts';
import { progressLines } from '../../report/progress.ts';
import { eventLine } from '../../report/run.ts';
import { coloursFor } from '../../report/text-format.ts';

const FRAME_TIME = 100;
/** On a terminal, these events are printed above the live view, so that they stay. */
const LASTING: readonly RunEvent['type'][] = ['kept', 'released', 'failed', 'note'];

export interface Display {
  readonly onEvent: (event: RunEvent) => void;
  readonly onWalk?: (view: RunView) => void;
  readonly close: () => void;
}

/** Progress on standard error: a frame that is redrawn on a terminal, and a line for each event elsewhere. */
export async function openDisplay(): Promise<Display> {
  const { stderr } = process;
  const colours = coloursFor(stderr);
  const start = Date.now();
  if (!stderr.isTTY || process.env.TERM === 'dumb') {
    const lines: string[] = [];
    const flush = (): void => void (lines.length > 0 && stderr.write(`${lines.splice(0).join('\n')}\n`));
    const onEvent = (event: RunEvent): void => {
      if (event.type !== 'unchanged' && lines.push(eventLine(event, start, colours)) === 1) setImmediate(flush);
    };
    return { onEvent, close: flush };
  }

  // The cursor stays visible, since the library would install signal handlers to hide it.
  const frame = (await import('log-update')).createLogUpdate(stderr, { showCursor: true });
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    clearInterval(timer);
    frame.clear();
  };
  return {
    onEvent(event) {
      if (LASTING.includes(event.type)) frame.persist(eventLine(event, start, colours));
    },
    onWalk(view) {
      const screen = { columns: stderr.columns || 80, rows: Math.min(stderr.rows || 24, 24) };
      clearInterval(timer);
      timer = setInterval(() => frame(progressLines(view, Date.now() - start, screen, colours).join('\n')), FRAME_TIME);
      view.walk.ended.addEventListener('abort', stop);
    },
    close: stop,
  };
}
