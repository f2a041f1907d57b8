// The programs that are known to reach a host, and where each takes its address from.
import type { Call } from '../shell/calls.ts';
import { addressesIn, type Address } from './addresses.ts';
import { parseArguments } from './arguments.ts';

/** `name` is met by DNS alone, and `answer` takes a connection. */
type Demand = 'name' | 'answer';

export interface Contact extends Address {
  readonly demand: Demand;
  /** The program may succeed without it. */
  readonly isOptional?: boolean;
}

/** Each list is of words with spaces between them, and flags are given without their dashes. */
interface Client {
  readonly programs: string;
  readonly demand?: Demand;
  /** Which operands are addresses. With `qualified`, only those that are more than a bare name. */
  readonly operands?: 'host port' | 'first' | 'last' | 'qualified';
  /** The flags that give an address. */
  readonly host?: string;
  readonly port?: string;
  /** The variable that gives the address if the arguments do not. */
  readonly variable?: string;
  /** The other flags that take a value. */
  readonly valued?: string;
  /** With one of these flags it does not need the address, or reaches it in another way. */
  readonly unless?: string;
  /** It needs every address of a list. Other clients need any one. */
  readonly needsAll?: boolean;
}

const CLIENTS: readonly Client[] = [
  { programs: 'nslookup host dig', demand: 'name', operands: 'first', valued: 't type timeout retry port' },
  { programs: 'getent ping', demand: 'name', operands: 'last', valued: 'c w W i' },
  { programs: 'nc ncat netcat telnet /dev/tcp', operands: 'host port', valued: 'w i p q s wait', unless: 'l u x' },
  {
    programs: 'curl',
    operands: 'last',
    host: 'url',
    valued: `o w H d X u m T F A b c e E K output write-out header data data-raw data-binary data-urlencode json request
      user form max-time connect-timeout retry retry-delay retry-max-time cacert cert key upload-file noproxy`,
    unless: 'x proxy resolve connect-to unix-socket',
  },
  {
    programs: 'wget',
    operands: 'last',
    valued: 'O o T t P U w header post-data post-file timeout tries user password output-document ca-certificate',
  },
  { programs: 'grpc_health_probe grpc-health-probe', host: 'addr' },
  {
    programs: 'pg_isready psql createdb createuser dropdb pg_dump pg_restore',
    operands: 'qualified',
    host: 'h host',
    port: 'p port',
    variable: 'PGHOST',
    valued: 'U c f v t command username',
    unless: 'V version',
  },
  {
    programs: 'mysql mysqladmin mysqldump mariadb mariadb-admin mariadb-dump',
    host: 'h host',
    port: 'P port',
    variable: 'MYSQL_HOST',
    valued: 'u e D',
    unless: 'V version',
  },
  { programs: 'redis-cli valkey-cli keydb-cli', host: 'h u', port: 'p', valued: 'a n' },
  { programs: 'mongo mongosh', operands: 'qualified', host: 'host', port: 'port', valued: 'u p eval', unless: 'nodb' },
  { programs: 'cqlsh', operands: 'host port', variable: 'CQLSH_HOST', valued: 'u p e f k' },
  { programs: 'clickhouse-client', host: 'h host', port: 'port', valued: 'u q query' },
  { programs: 'kafka-topics kafka-configs kafka-broker-api-versions', host: 'bootstrap-server' },
  { programs: 'etcdctl', host: 'endpoints', variable: 'ETCDCTL_ENDPOINTS' },
  { programs: 'vault', host: 'address', variable: 'VAULT_ADDR' },
  { programs: 'wait-for-it', operands: 'qualified', host: 'h host service', port: 'p port', valued: 't timeout' },
  { programs: 'wait-for', operands: 'qualified', host: 'host', valued: 't timeout' },
  { programs: 'wait-for-port', host: 'host', unless: 'state' },
  { programs: 'dockerize', host: 'wait', valued: 'timeout template wait-retry-interval wait-http-header' },
  { programs: 'wait4x', operands: 'qualified', valued: 't i timeout interval', unless: 'v invert-check' },
  { programs: 'docker-compose-wait', variable: 'WAIT_HOSTS', needsAll: true },
];

function wordsOf(list = ''): string[] {
  return list.split(/\s+/).filter(Boolean);
}

const BY_PROGRAM = new Map(
  CLIENTS.flatMap((client) => wordsOf(client.programs).map((name) => [name, client] as const)),
);

function clientCalled(program: string): Client | undefined {
  return BY_PROGRAM.get(program.replace(/\.sh$/, ''));
}

export function isClient(program: string): boolean {
  return clientCalled(program) !== undefined;
}

/** Lists the addresses that a known client reaches. */
export function contactsOf({ program, args, variable }: Pick<Call, 'program' | 'args' | 'variable'>): Contact[] {
  const client = clientCalled(program);
  if (!client) return [];
  const { words, flags } = parseArguments(args, [client.host, client.port, client.valued].flatMap(wordsOf));
  const valuesOf = (names?: string): string[] => wordsOf(names).flatMap((name) => flags.get(name) ?? []);
  if (valuesOf(client.unless).length > 0) return [];

  const names = words.filter((word) => !/^[+@]/.test(word));
  const picked = { 'host port': names.slice(0, 1), first: names.slice(0, 1), last: names.slice(-1), qualified: names };
  const given = [
    ...valuesOf(client.host).map((text) => addressesIn(text, true)),
    ...(client.operands ? picked[client.operands] : []).map((text) =>
      addressesIn(text, client.operands !== 'qualified'),
    ),
  ].filter((addresses) => addresses.length > 0);
  const isGiven = given.length > 0 || valuesOf(client.host).length > 0;
  const lists = isGiven || !client.variable ? given : [addressesIn(variable(client.variable) ?? '', true)];
  const port = Number(client.operands === 'host port' ? names[1] : valuesOf(client.port)[0]) || undefined;
  const demand = client.demand ?? (program === 'wait4x' && words[0] === 'dns' ? 'name' : 'answer');

  const [next = '', ...rest] = args.includes('--') ? args.slice(args.indexOf('--') + 1) : [];
  // After its timeout, wait-for-it runs the next command anyway, unless it is strict or has no timeout.
  const goesOn =
    program.startsWith('wait-for-it') && next !== '' && !valuesOf('s strict')[0] && valuesOf('t timeout')[0] !== '0';
  const own = lists.flatMap((addresses) => {
    const isOptional = goesOn || (addresses.length > 1 && !client.needsAll);
    return addresses.map((address) => ({ ...address, port: address.port ?? port, demand, isOptional }));
  });
  return [...own, ...contactsOf({ program: next.split('/').at(-1)!, args: rest, variable })];
}
