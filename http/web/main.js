/** Finds the chatbot, gets the learner in, and starts the chat. */

import { Api, getChatbot, listChatbots } from "./api.js";
import { Chat } from "./chat.js";
import { glyph } from "./dom.js";
import { askForCode, showChooser, showObstacle } from "./gate.js";
import { host } from "./host.js";
import { t } from "./language.js";
import { explainRefusal } from "./wording.js";

const SIGN_IN = t("This tutor is for signed-in learners. Sign in to your course site and open it from there.");
const NONE_OPEN = t("No tutor here is open to everyone. Use the link that your teacher gave you, or open the tutor from your course site.");
const WRONG_CODE = t("That code is not right. Check it, or ask your teacher for the current one.");

/** Null when the learner has been given a choice. */
async function findChatbot() {
  const name = new URLSearchParams(location.search).get("chatbot");
  for (;;) {
    try {
      if (name) return await getChatbot(name);
      const chatbots = await listChatbots();
      if (chatbots.length === 1) return chatbots[0];
      if (chatbots.length) return showChooser(chatbots) ?? null;
      await showObstacle(t("Open your course's link"), NONE_OPEN);
    } catch (error) {
      await (error.status === 404
        ? showObstacle(t("No such tutor"), t("Check the address, or ask your teacher for the link."))
        : showObstacle(t("The tutor is not available"), explainRefusal(error)));
    }
  }
}

/** Asks for whatever the server wants, until it gives the learner's conversations. `unsent` is what they had typed. */
async function enter(api, unsent) {
  for (;;) {
    try {
      const conversations = await api.enter();
      if (conversations) return conversations;
      return await new Promise(() => location.reload()); // so that nothing of the last person's stays
    } catch (error) {
      // A wrong code and a bad sign-in token are both 401, and differ only in their message.
      if (error.status === 401 && /class code/i.test(error.message)) {
        api.chatbot.access = "code"; // it may not have been when this page was opened
        api.code = await askForCode(api.chatbot, api.code, api.code && WRONG_CODE);
      } else if (api.chatbot.access === "code" && error.status === 429) {
        api.code = await askForCode(api.chatbot, api.code, explainRefusal(error));
      } else if (error.status === 401) {
        // A link's token has run out. On a site that signs users in and out, someone else may be here by now.
        const theirs = error.hadToken && !host.embedded && unsent;
        await showObstacle(t("Sign in first"), error.hadToken ? explainRefusal(error) : SIGN_IN, theirs);
      } else {
        await showObstacle(t("The tutor is not available"), explainRefusal(error));
      }
    }
  }
}

for (const element of document.querySelectorAll("[data-icon]")) element.prepend(glyph(element.dataset.icon));

while (host.outdated) await showObstacle(t("The tutor is not available"), t("The tutor has been updated. Reload this page."));

// The server tells enough of the chatbot to enter by, if it knows which one is meant.
const chatbot = JSON.parse(document.querySelector("meta[name=tutorium-chatbot]").content) ?? (await findChatbot());
if (chatbot) {
  const api = new Api(chatbot);
  const conversations = await enter(api);
  await new Chat(api, (unsent) => enter(api, unsent)).start(conversations);
}
