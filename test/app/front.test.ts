// The app as a phone gets it: under another name, through a TLS front.
import { chromium, type Page } from "playwright-core";
import { expect, lacks, PNG, test } from "../kit/index.ts";
import { button, chromiumOptions, conversation, lacksChromium, prepareForApp, send, shows, sizes } from "./kit.ts";
import { FRONT_HOST, startFront } from "./tls.ts";

/** The service worker keeps a page after it has answered with it. */
const keptPage = (page: Page) => page.evaluate<string>("caches.match('/').then((kept) => kept?.text())");

test.skipIf(lacksChromium || lacks("openssl"))(
  "behind a TLS front the app works, and opens while Cockpit is away, whatever the front has answered before",
  async ({ cockpit, onTestFinished }) => {
    const front = await startFront(cockpit.work);
    prepareForApp(cockpit);
    cockpit.configure({ "web.allowedOrigins": [front.origin] });
    front.appPort = Number(new URL((await cockpit.ok("web")).url).port);
    const options = chromiumOptions(FRONT_HOST);
    options.args.push(`--ignore-certificate-errors-spki-list=${front.keyHash}`);
    const browser = await chromium.launch(options);
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ locale: "en-US", ...sizes.phone });
    const { taskId } = await cockpit.run("From the desk");

    // The front fails just as the worker is installed. Its error page must not be kept as the app.
    let pagesAsked = 0;
    front.intercept = ({ url }, response) => url === "/" && ++pagesAsked > 1 && response.writeHead(502).end("Down");
    await page.goto((await cockpit.ok("web", { origin: front.origin })).url);
    await shows(page, "echo: From the desk");
    await page.evaluate("navigator.serviceWorker.ready");
    expect([pagesAsked, await keptPage(page)]).toEqual([2, undefined]);

    front.intercept = () => {};
    await page.goto(`${front.origin}/#task/${taskId}`);
    expect((await page.reload())?.fromServiceWorker()).toBe(true);
    await page.locator("input[type=file]").setInputFiles({ name: "photo.png", mimeType: "image/png", buffer: PNG });
    await send(page, "From the train");
    await shows(conversation(page), "echo: From the train");
    await button(conversation(page), "photo.png").waitFor();
    await expect.poll(() => keptPage(page)).toContain("<title>Cockpit</title>");

    // A front with a sign-in of its own sends the browser there, and the worker must neither hide nor keep that.
    front.intercept = ({ url }, response) =>
      url === "/gate"
        ? response.writeHead(200, { "content-type": "text/html" }).end("Who is there?")
        : response.writeHead(302, { location: "/gate" }).end();
    await page.evaluate("fetch('/assets/later.js')");
    expect(await page.evaluate("caches.match('/assets/later.js').then(Boolean)")).toBe(false);
    await page.reload();
    await shows(page, "Who is there?");

    // The link breaks halfway through a new release, so the old one must still be whole.
    const brokenOff = new Promise((resolve) => {
      front.intercept = ({ url }, response) =>
        url === "/"
          ? response.writeHead(200, { "content-type": "text/html" }).end("A release with /assets/newer.js")
          : url === "/assets/newer.js" && response.writeHead(502).end(resolve);
    });
    await page.goto(front.origin);
    await brokenOff;

    front.intercept = () => {};
    await cockpit.stop();
    await page.reload();
    await shows(page.getByRole("alert"), "cockpit daemon start");
    await cockpit.run("Back again");
    await shows(page, "echo: Back again");
  },
);
