import { useEffect, useState } from 'preact/hooks';
import type { LiveValue, Overview, Report } from '../data/page-data.ts';

const RETRY_TIME = 1000;
/** The server sends a heartbeat every five seconds, so this much silence means a dead connection. */
const LONGEST_SILENCE = 15_000;

export interface Connection {
  /** `refused`: another run of `tideway ui` has the port now, with a token of its own. */
  readonly state: 'opening' | 'open' | 'lost' | 'refused';
  readonly overview: LiveValue<Overview>;
  readonly reading: LiveValue<Report>;
}

/** Subscribes to the server's events. The last values stay while the connection is down. */
export function useConnection(subject: string | undefined): Connection {
  const [state, setState] = useState<Connection['state']>('opening');
  const [overview, setOverview] = useState<LiveValue<Overview>>({});
  const [latest, setLatest] = useState<{ subject?: string; reading: LiveValue<Report> }>({ reading: {} });
  useEffect(() => {
    const query = new URLSearchParams(location.search);
    if (subject) query.set('subject', subject);
    let source: EventSource | undefined;
    let timer: number | undefined;
    const later = (milliseconds: number, action: () => void): void => {
      clearTimeout(timer);
      timer = setTimeout(action, milliseconds);
    };
    const lose = (): void => {
      source?.close();
      setState((earlier) => (earlier === 'refused' ? earlier : 'lost'));
      later(RETRY_TIME, open);
      // An EventSource does not tell why it failed.
      fetch(location.href, { method: 'HEAD' }).then(
        ({ status }) => status === 403 && setState('refused'),
        () => undefined,
      );
    };
    const on = (name: string, take?: (reading: LiveValue<never>) => void): void =>
      source!.addEventListener(name, ({ data }: MessageEvent<string>) => {
        setState('open');
        later(LONGEST_SILENCE, lose);
        take?.(JSON.parse(data) as LiveValue<never>);
      });
    const open = (): void => {
      source = new EventSource(`events?${query}`);
      source.onerror = lose;
      later(LONGEST_SILENCE, lose);
      on('pulse');
      on('overview', setOverview);
      on('report', (reading) => setLatest({ subject, reading }));
    };
    open();
    return () => {
      clearTimeout(timer);
      source?.close();
    };
  }, [subject]);
  return { state, overview, reading: latest.subject === subject ? latest.reading : {} };
}
