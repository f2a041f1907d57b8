// Finds the host names in an argument or in the value of a variable.
import { isKnown } from '../shell/state.ts';

const MAX_TEXT = 4_000;
const HOST = /^([a-z\d][a-z\d.-]*)(?::(.*))?$/is;
const SCHEME_PORTS = new Map([
  ['http', 80],
  ['https', 443],
]);
/** The names of variables and flags whose value is a host, even where it is a bare word. */
const NAMES_A_HOST = /(^-h|host(name)?s?|servers?|addr(ess(es)?)?|endpoints?|ur[il]s?|brokers?|seeds)$/i;
/** These name an address that the container offers, hands on or can do without. */
const NOT_CONTACTED =
  /proxy|allowed|cors|origin|advertis|public|external|listen|bind|redirect|callback|issuer|audience|image|otel|otlp|jaeger|zipkin|statsd|tracing|sentry/i;

export interface Address {
  readonly host: string;
  readonly port?: number;
}

/** With `isHost`, the text is known to be an address, so a bare word counts. */
export function addressesIn(text: string, isHost: boolean): Address[] {
  if (text.length > MAX_TEXT) return [];
  // Python's sockets take ('db', 5432), and connection strings have host=db.
  const plain = text.replace(/\(["']([\w.-]+)["'], *(\d+)\)/g, ' $1:$2 ').replace(/\b(?:host|server)=/gi, ' ://');
  return plain.split(/[\s;"']+/).flatMap((token) => {
    const start = token.indexOf('://');
    const scheme = start < 0 ? undefined : /[a-z]*$/i.exec(token.slice(Math.max(start - 20, 0), start))![0];
    const rest = start < 0 ? token.replace(/^[\w.-]*=/, '') : token.slice(start + 3);
    // Credentials end at the last @ before the path, and a query may hold other addresses.
    const authority = /^[^/?]*/
      .exec(rest)![0]
      .replace(/^.*@/, '')
      .replace(/^tcp\(|\)$/g, '');
    return authority.split(',').flatMap((part) => {
      const [, host, port] = HOST.exec(part) ?? [];
      const hasPort = port !== undefined && (/^\d+$/.test(port) || !isKnown(port));
      if (!host || !(isHost || scheme !== undefined || hasPort || host.includes('.'))) return [];
      const number = port === undefined ? SCHEME_PORTS.get(scheme ?? '') : Number(port) || undefined;
      return { host: host.toLowerCase().replace(/\.$/, ''), port: number };
    });
  });
}

/** Finds the addresses in the value of a variable or a flag that is not known, going by its name. */
export function addressesInSetting(name: string, value: string): Address[] {
  return NOT_CONTACTED.test(name) ? [] : addressesIn(value, NAMES_A_HOST.test(name));
}

export function addressesInArguments(args: readonly string[]): Address[] {
  return args.flatMap((arg, index) => {
    const [, name, value] = /^(-[\w.-]+)=(.*)$/s.exec(arg) ?? [];
    const before = args[index - 1] ?? '';
    return name ? addressesInSetting(name, value!) : addressesInSetting(/^-[\w.-]+$/.test(before) ? before : '', arg);
  });
}
