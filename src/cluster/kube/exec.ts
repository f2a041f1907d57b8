import { text } from 'node:stream/consumers';
import { listAt, textAt, type Json } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { ApiError, type Address, type Command, type Exit } from '../port.ts';
import { objectPath } from './paths.ts';
import { errorOfResponse, jsonIn } from './status.ts';
import type { Channel } from './transport.ts';

/** The first version that can close standard input. Servers speak it from Kubernetes 1.30. */
const PROTOCOL = 'v5.channel.k8s.io';
const [STDIN, STDOUT, STDERR, STATUS, CLOSE] = [0, 1, 2, 3, 255];
const FRAME_BYTES = 32 * 1024;

/** Runs a command in a container over a WebSocket. What it reads and writes passes through no log. */
export async function exec(channel: Channel, pod: Address, command: Command): Promise<Exit> {
  const { container, argv, input, onOutput, signal } = command;
  const { default: WebSocket } = await import('ws');
  const query = { container, stdin: 'true', stdout: 'true', stderr: 'true' };
  const { socket, url, headers } = await channel.dialOut({ path: objectPath(pod, 'exec'), query }, signal);
  for (const argument of argv) url.searchParams.append('command', argument);
  const link = new WebSocket(url, PROTOCOL, { headers, createConnection: () => socket });
  const stop = (): void => link.terminate();
  signal.addEventListener('abort', stop);
  try {
    return await new Promise<Exit>((resolve, reject) => {
      const lost = (why: string): void => reject(new ApiError(0, 'Unreachable', `The command was cut off: ${why}`));
      const status: Buffer[] = [];
      link.on('open', () => {
        for (let start = 0; start < input.length; start += FRAME_BYTES) {
          link.send(Buffer.concat([Buffer.of(STDIN), input.subarray(start, start + FRAME_BYTES)]));
        }
        link.send(Buffer.of(CLOSE, STDIN));
      });
      link.on('message', (frame: Buffer) => {
        if (frame[0] === STATUS) status.push(frame.subarray(1));
        if (frame[0] === STDOUT) onOutput('stdout', frame.subarray(1));
        if (frame[0] === STDERR) onOutput('stderr', frame.subarray(1));
      });
      link.on('unexpected-response', (_, answer) => {
        text(answer).then((body) => reject(errorOfResponse(answer.statusCode ?? 0, body, undefined)), reject);
      });
      link.on('error', (error) => lost(messageOf(error)));
      link.on('close', () => {
        const report = jsonIn(Buffer.concat(status).toString());
        return report ? resolve(exitOf(report)) : lost('the connection closed before it ended');
      });
    });
  } finally {
    signal.removeEventListener('abort', stop);
    stop();
    socket.destroy();
  }
}

function exitOf(status: Json): Exit {
  if (textAt(status, 'status') === 'Success') return { code: 0 };
  const cause = listAt(status, 'details', 'causes').find((each) => textAt(each, 'reason') === 'ExitCode');
  return cause ? { code: Number(textAt(cause, 'message')) } : { failure: textAt(status, 'message') ?? 'it failed' };
}
