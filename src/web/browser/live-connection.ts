import { useEffect, useState } from 'preact/hooks';
import { LIVENESS, type LiveEvent, type LiveReport, type LiveValue, type Overview } from '../data/live-data.ts';

const RETRY_TIME = 1000;
const MOST_REPORTS_KEPT = 20;

export interface Connection {
  /** `refused`: another run of `tideway ui` has the port now, with a token of its own. */
  readonly state: 'opening' | 'open' | 'lost' | 'refused';
  readonly overview: LiveValue<Overview>;
  /** What the server has said of the subject since it was chosen. */
  readonly reading?: LiveValue<LiveReport>;
  /** The last report of each subject that this tab has shown, the newest last. */
  readonly earlier: ReadonlyMap<string, LiveReport>;
}

interface Received extends Connection {
  readonly readingOf?: string;
}

function withEvent(known: Received, message: LiveEvent, subject = ''): Received {
  if (message.event === 'pulse') return known.state === 'open' ? known : { ...known, state: 'open' };
  if (message.event === 'overview') {
    const { value = known.overview.value, trouble } = message.data;
    return { ...known, state: 'open', overview: { value, trouble } };
  }
  const { value, trouble } = message.data;
  const earlier = new Map([...known.earlier].slice(-MOST_REPORTS_KEPT));
  if (value || trouble?.code === 'absent') earlier.delete(subject);
  if (value) earlier.set(subject, value);
  return { ...known, state: 'open', reading: message.data, readingOf: subject, earlier };
}

/** Subscribes to the server's events, and reconnects. The last values stay while the connection is down. */
export function useConnection(subject: string | undefined): Connection {
  const [known, setKnown] = useState<Received>({ state: 'opening', overview: {}, earlier: new Map() });
  useEffect(() => {
    const url = new URL(`events${location.search}`, location.href.replace(/^http/, 'ws'));
    if (subject) url.searchParams.set('subject', subject);
    let socket: WebSocket;
    let timer: number | undefined;
    const later = (milliseconds: number, action: () => void): void => {
      clearTimeout(timer);
      timer = setTimeout(action, milliseconds);
    };
    const close = (): void => {
      clearTimeout(timer);
      socket.onclose = socket.onmessage = null;
      socket.close();
    };
    const lose = (): void => {
      close();
      setKnown((last) => (last.state === 'refused' ? last : { ...last, state: 'lost' }));
      later(RETRY_TIME, open);
      // A WebSocket does not tell why it failed.
      fetch(location.href, { method: 'HEAD', signal: AbortSignal.timeout(LIVENESS.longestSilence) }).then(
        ({ status }) => status === 403 && setKnown((last) => ({ ...last, state: 'refused' })),
        () => undefined,
      );
    };
    const open = (): void => {
      socket = new WebSocket(url);
      socket.onclose = lose;
      socket.onmessage = ({ data }: MessageEvent<string>) => {
        later(LIVENESS.longestSilence, lose);
        setKnown((last) => withEvent(last, JSON.parse(data) as LiveEvent, subject));
      };
      later(LIVENESS.longestSilence, lose);
    };
    open();
    return close;
  }, [subject]);
  return known.readingOf === subject ? known : { ...known, reading: undefined };
}
