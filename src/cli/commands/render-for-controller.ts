import { serveRender } from '../../controllers/synthesis/render-server.ts';

export function run(): number {
  serveRender();
  return 0;
}
