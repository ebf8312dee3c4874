"""E-mail, subtitles, transcripts and chats, as what was written or said."""

import gzip
import mailbox
import re
import shutil
from email.message import EmailMessage

import docx
import pytest

from bayestopics import InputError, read

SAID = ["the roof leaks", "mend the gutter", "the budget is spent", "borrow a ladder"]
SPEAKERS = ["Ann Lee", "Bo Smith"]


def talk(turn):
    return "".join(turn.format(n=n, who=SPEAKERS[n % 2], said=said) for n, said in enumerate(SAID))


SUBTITLES = {
    "teams.vtt": "WEBVTT\n\nNOTE recorded\n\n"
    + talk("5c1e-77aa/{n}\n00:0{n}.000 --> 00:09.000 align:start\n<v {who}>{said}</v>\n\n"),
    "zoom.vtt": "WEBVTT\n\n" + talk("{n}\n00:00:0{n}.000 --> 00:00:09.000\n{who}: {said}\n\n"),
    "film.srt": talk("{n}\r\n00:00:0{n},000 --> 00:00:09,000\r\n[music]\r\n<i>{said}</i>\r\n\r\n"),
    "rolling.txt": "WEBVTT\n\n" + talk("00:0{n}.000 --> 00:09.000\n \n{said}\n\n" * 2),
    "captions.sbv": talk("0:00:0{n}.000,0:00:09.000\n>> {said}\n\n"),
}
TRANSCRIPTS = [
    "{who}: {said}\n",
    "{who} (guest):\n{said}\n\n",
    "{who}\t{said}\n",
    "**{who}:** {said}\n",
    "{who}   0:0{n}\n{said}\n\n",
    "{who} [00:0{n}:00]: {said}\n",
    "[{who}] 10:0{n}:00\n{said}\n",
    "0:0:{n}.0 --> 0:0:9.20\n{who}\n{said}\n",
    "10:0{n}\t{who}\t{said}\n",
    "10:0{n}:00\t From {who} to Everyone : {said}\n",
    "1/{n}/23, 9:0{n} PM - {who}: {said}\n",
]


def lines(text):
    return [line.strip() for line in text.splitlines() if line.strip()]


@pytest.mark.parametrize("name", SUBTITLES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_subtitles_are_what_was_said(save, name, encoding):
    path = save(f"in/{name}", SUBTITLES[name], encoding)
    for given in (path, path.parent, shutil.make_archive(path.parent, "zip", path.parent)):
        assert list(map(lines, read(given).excerpts)) == [SAID]


@pytest.mark.parametrize("turn", TRANSCRIPTS)
def test_speakers_are_no_words_of_a_transcript(save, tmp_path, turn):
    save("in/a.txt", talk(turn))
    document = docx.Document()
    for line in talk(turn).splitlines():
        document.add_paragraph(line)
    document.save(tmp_path / "in/b.docx")
    corpus = read(tmp_path / "in")
    assert list(map(lines, corpus.excerpts)) == [SAID, SAID]
    assert re.search("speakers' labels .*Ann Lee.*Bo Smith", str(corpus.summary))


@pytest.mark.parametrize(
    "text",
    [
        "France: a strike\nHe said: no\nSpain: a drought\nHe said: yes\nItaly: a flood",
        "Background: rain fell\nMethods: we measured\nResults: rivers rose\n" * 3,
        "METHODEN\nWir messen\nERGEBNISSE\nEs regnet\n" * 3,
        "Parameters:\nthe width\nReturns:\nthe area\n" * 6,
        "Crop: rye\noats\nhay\nflax\n" * 12 + "Pests: none\n" * 2,
        "France\nwheat\nSpain\nolives\n" * 6,
    ],
)
def test_prose_keeps_what_stands_before_a_colon(save, text):
    assert lines(read(save("in/a.txt", text).parent).excerpts[0]) == lines(text)


@pytest.mark.parametrize("turn", ["{who}\n{said}\n", "[{who}] {said}\n", "{who} - {said}\n"])
def test_beside_an_interviewer_a_bare_name_is_a_label(save, turn):
    path = save("in/a.txt", talk(turn).replace("Ann Lee", "Interviewer"))
    assert lines(read(path.parent).excerpts[0]) == SAID


def test_a_chat_with_tabs_below_its_speakers_is_refused(save):
    with pytest.raises(InputError, match="chat"):
        read(save("chat.txt", talk("10:0{n}:00\tFrom {who} to Everyone:\n\t{said}\n") * 3))


def test_a_transcript_keeps_its_headings(save):
    text = "Housing: a first talk\n" + talk("{who}: {said}\n")
    assert lines(read(save("in/a.txt", text).parent).excerpts[0])[0] == "Housing: a first talk"


def test_what_is_refused_alone_is_skipped_and_named_in_a_folder(save):
    save("in/a.txt", "red fox")
    path = save("in/b.ics", "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nEND:VCALENDAR\r\n")
    with pytest.raises(InputError, match="calendar"):
        read(path)
    corpus = read(path.parent)
    assert (corpus.ids, "b.ics" in str(corpus.summary)) == (["a.txt"], True)
    assert len(read(path.parent, format="files")) == 2


def message(body, subject="Re: Roof", **how):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "Zoë <zoe@example.org>", subject
    mail["Date"] = "Mon, 01 May 2023 09:30:00 +0200"
    mail.set_content(body, **how)
    mail.add_attachment("an attached note", filename="note.txt")
    return mail


EARLIER = "From: Bo Smith\nSent: Monday\nTo: Zoe\nSubject: Roof\n\n"
MAIL = [
    message("The café leaks.\n\nOn 1 May 2023, Bo Smith <bo@example.org>\nwrote:\n> old\n>> older"),
    message("Bo wrote:\n> old\n\nThe café leaks.\n-- \nZoe, Estates", cte="base64"),
    message(f"The café leaks.\n\n{EARLIER}old", charset="latin-1", cte="quoted-printable"),
    message(f"The café leaks.\n\n-----Original Message-----\n{EARLIER}old"),
    message(f"---------- Forwarded message ---------\n{EARLIER}The café leaks.", "Fwd: Roof"),
    message(
        "<style>p {}</style><p>The caf&eacute; leaks.</p><div>On 1 May, Bo wrote:</div>"
        "<blockquote>old<blockquote>older</blockquote>old</blockquote>",
        subtype="html",
    ),
]


@pytest.mark.parametrize("suffix", [".eml", ""])
def test_a_message_is_what_its_sender_wrote(save, suffix):
    paths = [save(f"in/{n}{suffix}", mail.as_bytes()) for n, mail in enumerate(MAIL)]
    folder, expected = paths[0].parent, ["The café leaks."]
    assert read(paths[0]).excerpts == expected
    for given in (folder, shutil.make_archive(folder, "gztar", folder)):
        assert read(given).excerpts == expected * len(MAIL)


def test_a_message_gives_all_the_text_that_is_shown(save):
    mail = EmailMessage()
    mail.set_content(" ")
    mail.add_alternative("<p>The roof leaks.</p>", subtype="html")
    mail.add_attachment(b"picture", "image", "png", disposition="inline")
    mail.add_attachment("Mend the café.", disposition="inline")
    corpus = read(save("a.eml", mail.as_bytes()), encoding="cp1252")
    assert lines(corpus.excerpts[0]) == ["The roof leaks.", "Mend the café."]


def test_an_mbox_has_a_row_for_each_message(save, tmp_path):
    (tmp_path / "in").mkdir()
    box = mailbox.mbox(path := tmp_path / "in/Inbox")
    for mail in [*MAIL, message("From Monday on\nit is shut.")]:
        box.add(mail)
    box.close()
    packed = save("a.mbox.gz", gzip.compress(path.read_bytes().replace(b"\n", b"\r")))
    for given in (path, path.parent, packed):
        corpus = read(given)
        assert corpus.excerpts == ["The café leaks."] * len(MAIL) + ["From Monday on\nit is shut."]
    first = {"date": "2023-05-01 09:30:00", "from": "Zoë <zoe@example.org>", "subject": "Re: Roof"}
    assert corpus.metadata.iloc[0].to_dict() == first
