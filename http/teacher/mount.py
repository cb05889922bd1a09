"""The teacher's page with its API."""

from quart import Quart, Response, redirect
from werkzeug.wrappers import Response as Redirect

from tutorium.http import assets
from tutorium.http.admin.costs import cost_routes
from tutorium.http.admin.courses import course_routes, model_routes
from tutorium.http.admin.mail import mail_routes
from tutorium.http.admin.sign_in import sign_in_routes
from tutorium.http.admin.staff import staff_routes
from tutorium.http.auth.staff import StaffGates
from tutorium.http.mail.notices import Notices
from tutorium.http.operations import enforce
from tutorium.http.pages import page_headers
from tutorium.http.services import Services
from tutorium.http.teacher.audit import audit_routes
from tutorium.http.teacher.material import material_routes
from tutorium.http.teacher.next_term import next_term_routes
from tutorium.http.teacher.practice.banks import bank_routes
from tutorium.http.teacher.practice.drafts import draft_routes
from tutorium.http.teacher.practice.questions import question_routes
from tutorium.http.teacher.practice.results import result_routes
from tutorium.http.teacher.referrals import referral_routes
from tutorium.http.teacher.routes import teacher_routes
from tutorium.http.teacher.settings import settings_routes
from tutorium.http.teacher.share import share_routes
from tutorium.http.teacher.uploading import UploadingConnection


def mount_teacher(app: Quart, services: Services) -> None:
    gates = StaffGates(services)
    enforce(app, "teacher", gates.check)
    enforce(app, "administrator", gates.check)
    for routes in (teacher_routes, course_routes, model_routes, settings_routes, share_routes):
        app.register_blueprint(routes(services))
    for routes in (staff_routes, audit_routes, sign_in_routes, mail_routes, cost_routes):
        app.register_blueprint(routes(services))
    app.register_blueprint(material_routes(services))
    app.register_blueprint(referral_routes(services))
    app.register_blueprint(next_term_routes(services))
    for routes in (question_routes, bank_routes, draft_routes, result_routes):
        app.register_blueprint(routes(services))
    app.asgi_http_class = UploadingConnection
    headers = page_headers()
    # For the QR code, and for the frame in which a teacher tries the tutor.
    policy = headers["Content-Security-Policy"].replace("img-src 'self'", "img-src 'self' data:")
    headers["Content-Security-Policy"] = f"{policy}; frame-src 'self'"

    @app.before_serving
    async def begin_mailing() -> None:
        services.background.start_soon(Notices(services).run)

    @app.get("/teacher")
    async def teacher_page() -> Response:
        return assets.send_page(assets.page_text("teacher/index.html"), headers)

    @app.get("/teacher/")
    async def teacher_page_with_slash() -> Redirect:
        return redirect("../teacher")  # the page's addresses are relative
